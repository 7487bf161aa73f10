// What is left out so that a round fits a context window of a few thousand tokens.
import { clip, head } from '../base/text.ts';
import { isRecord } from '../model/history.ts';
import { isSmall, type ActionSpec, type Model } from '../model/model.ts';
import type { ActionResult } from './action.ts';
import type { CodeHints } from './prompts/code-hints.ts';

/** Actions that a small window is not told of, since the others can do their work. They still run if called. */
const UNLISTED = ['definition', 'recall'];
const KEPT_KEYWORDS = ['type', 'enum', 'required', 'anyOf', 'oneOf', 'const'];
/** An output gets about a fifth of the window. */
const OUTPUT_BYTES_PER_TOKEN = 0.6;
const PLACES = 3;
const GUIDE_BYTES = 600;

type Window = Pick<Model, 'contextTokens'>;

export function fitActions(specs: readonly ActionSpec[], window: Window): readonly ActionSpec[] {
  if (!isSmall(window)) return specs;
  return specs
    .filter(({ name }) => !UNLISTED.includes(name))
    .map(({ name, description, parameters }) => ({
      name,
      description: description.replace(/(?<=\.) [A-Z].*/s, ''),
      parameters: bare(parameters),
    }));
}

/** A JSON Schema with only its names and types. */
function bare(schema: Record<string, unknown>): Record<string, unknown> {
  const { properties, items } = schema;
  const within = (value: unknown): unknown => (isRecord(value) ? bare(value) : value);
  return {
    ...Object.fromEntries(Object.entries(schema).filter(([keyword]) => KEPT_KEYWORDS.includes(keyword))),
    ...(isRecord(properties) && {
      properties: Object.fromEntries(Object.entries(properties).map(([key, value]) => [key, within(value)])),
    }),
    ...(isRecord(items) && { items: bare(items) }),
  };
}

export function fitOutput({ output, shorten }: ActionResult, window: Window): string {
  if (!isSmall(window)) return output;
  const bytes = (window.contextTokens ?? 0) * OUTPUT_BYTES_PER_TOKEN;
  return shorten?.(bytes) ?? clip(output, bytes);
}

export function fitRanking(ranking: CodeHints['ranking'], window: Window): CodeHints['ranking'] {
  if (!ranking || !isSmall(window)) return ranking;
  return {
    map: '',
    places: ranking.places.slice(0, PLACES).map((place) => ({ ...place, source: undefined })),
  };
}

export function fitGuides(guides: CodeHints['guides'], window: Window): CodeHints['guides'] {
  if (!isSmall(window)) return guides;
  return guides.slice(0, 1).map((guide) => {
    const text = head(guide.text, GUIDE_BYTES);
    return { ...guide, text, isCut: guide.isCut || text !== guide.text };
  });
}
