import { XMLParser } from 'fast-xml-parser';
import { keysAt, listAt, textAt } from './manifest.ts';

const parser = new XMLParser({
  preserveOrder: true,
  ignoreAttributes: false,
  attributeNamePrefix: '',
  parseTagValue: false,
  htmlEntities: true,
});

export interface XmlElement {
  name: string;
  attribute(name: string): string | undefined;
  text: string;
  children: XmlElement[];
}

/** Undefined when the text is cut short or malformed, or has no such root. */
export function parseXml(xml: string, root: string): XmlElement | undefined {
  // The parser forgives a file that was cut short.
  if (!new RegExp(`</${root}>|<${root}\\b[^<]*/>`).test(xml)) return undefined;
  try {
    return elementsOf(parser.parse(xml)).find(({ name }) => name === root);
  } catch {
    return undefined;
  }
}

function elementsOf(nodes: unknown): XmlElement[] {
  return listAt(nodes).flatMap((node) => {
    const name = keysAt(node).find((key) => key !== ':@' && key !== '#text');
    if (name === undefined) return [];
    const content = listAt(node, name);
    return {
      name,
      attribute: (key: string) => textAt(node, ':@', key),
      text: content.map((each) => textAt(each, '#text') ?? '').join(''),
      children: elementsOf(content),
    };
  });
}

/** The elements of this name at any depth, in the document's order. */
export function descendants(element: XmlElement, name: string): XmlElement[] {
  return element.children.flatMap((child) => [
    ...(child.name === name ? [child] : []),
    ...descendants(child, name),
  ]);
}
