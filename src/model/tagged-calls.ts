// The form in which Qwen3-Coder writes a call: <function=bash><parameter=command>ls</parameter></function>
import { tryJson } from '../base/try-json.ts';
import type { Call } from '../events/model-reply.ts';
import { isJsonObject, isRecord } from './history.ts';
import type { ActionSpec } from './model.ts';

const OPENING = /^<function=([^>\n]+)>/;
const CLOSING = '</function>';
/** A value ends at the first closing tag that the next parameter or the call's end follows, so it may hold such tags. */
const PARAMETER = /\s*<parameter=([^>\n]+)>(.*?)<\/parameter>(?=\s*(?:<parameter=|<\/function>))/sy;

/** The call that the text begins with, if it is complete. Llama's form, with JSON between the tags, is read too. */
export function leadingTaggedCall(
  text: string,
  actions: readonly ActionSpec[],
): { source: string; call: Omit<Call, 'id'> } | undefined {
  const [opening, name = ''] = OPENING.exec(text) ?? [];
  if (!opening) return undefined;
  const action = actions.find((each) => each.name === name);
  const values = new Map<string, unknown>();
  let at = opening.length;
  for (;;) {
    PARAMETER.lastIndex = at;
    const [parameter, key = '', written = ''] = PARAMETER.exec(text) ?? [];
    if (!parameter) break;
    // One line break on each side belongs to the form. Any other spacing is part of the value.
    const value = written.replace(/^\n/, '').replace(/\n$/, '');
    values.set(key, takesText(action, key) ? value : (tryJson(value) ?? value));
    at += parameter.length;
  }

  const end = text.indexOf(CLOSING, at);
  if (end < 0) return undefined;
  const rest = text.slice(at, end).trim();
  if (rest && !isJsonObject(rest)) return undefined;
  return {
    source: text.slice(0, end + CLOSING.length),
    call: { name, arguments: rest || JSON.stringify(Object.fromEntries(values)) },
  };
}

/** The form has no types, so only the action's schema tells the text `3` from the number. */
function takesText(action: ActionSpec | undefined, key: string): boolean {
  const properties = action?.parameters.properties;
  const schema = isRecord(properties) ? properties[key] : undefined;
  if (!isRecord(schema)) return true;
  const options: unknown[] = Array.isArray(schema.anyOf) ? schema.anyOf : [schema];
  return options.some((option) => isRecord(option) && [option.type].flat().includes('string'));
}
