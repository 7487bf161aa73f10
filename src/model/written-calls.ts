// Small models write their calls in the text, where the server does not always find them.
import { tryJson } from '../base/try-json.ts';
import type { Call } from '../events/model-reply.ts';
import { argumentsText, callName, isRecord } from './history.ts';
import type { ActionSpec, ModelRequest } from './model.ts';
import { leadingTaggedCall } from './tagged-calls.ts';

const TAG = '<tool_call>';
/** A tag, or a line that opens a fence or a JSON value. */
const OPENINGS = /<tool_call>|<function=|^ {0,3}(?:```|\[TOOL_CALLS\]|[[{])/gm;
/** What may stand around and between calls. */
const WRAPPING = /(?:[\s,;]|<\/?tool_call>|\[TOOL_CALLS\]|```(?:json|xml|tool_call)?)*/y;
const STRING_OR_BRACKET = /"(?:[^"\\]|\\.)*"|[[\]{}]/gs;
/** Each try reads to the end of the reply, so the tries are limited for replies full of brackets. */
const MOST_TRIES = 40;

export interface WrittenCalls {
  /** The text before the calls. */
  text: string;
  calls: Omit<Call, 'id'>[];
}

/**
 * The calls that a reply ends with. A call is only being quoted if the reply goes on after it, if it stands in
 * a quotation, or if the model was shown those very words, as by an issue or a file.
 */
export function findWrittenCalls(
  text: string,
  { actions, instructions, messages }: Pick<ModelRequest, 'actions' | 'instructions' | 'messages'>,
): WrittenCalls | undefined {
  for (const { index } of [...text.matchAll(OPENINGS)].slice(0, MOST_TRIES)) {
    const before = text.slice(0, index);
    const pieces = isInQuotation(before) ? undefined : piecesToTheEnd(text, index, actions);
    const calls = pieces?.flatMap((piece) => piece.calls);
    if (!calls?.length || !calls.every((call) => call !== undefined)) continue;
    // Without the tag, only the name tells a call from other JSON.
    const isOffered = calls.every((call) => actions.some(({ name }) => name === call.name));
    if (!isOffered && !text.includes(TAG, index)) continue;

    const shown = squeeze(
      [instructions, ...messages.map((said) => ('text' in said ? said.text : ''))].join(),
    );
    if (pieces?.some(({ source }) => shown.includes(squeeze(source)))) return undefined;
    return { text: before.trimEnd(), calls };
  }
  return undefined;
}

function isInQuotation(before: string): boolean {
  const line = before.slice(before.lastIndexOf('\n') + 1);
  const isOdd = (pattern: RegExp, text: string): boolean => (text.match(pattern)?.length ?? 0) % 2 === 1;
  const isThinking = before.lastIndexOf('<think>') > before.lastIndexOf('</think>');
  return isThinking || /^\s*>/.test(line) || isOdd(/`/g, line) || isOdd(/^ {0,3}```/gm, before);
}

/** A JSON value or a tagged call, and the calls in it. A value that is no call gives undefined. */
interface Piece {
  source: string;
  calls: (Omit<Call, 'id'> | undefined)[];
}

/** Each piece from this place on, if nothing else follows. */
function piecesToTheEnd(text: string, from: number, actions: readonly ActionSpec[]): Piece[] | undefined {
  const pieces: Piece[] = [];
  for (let at = from; ;) {
    WRAPPING.lastIndex = at;
    at += WRAPPING.exec(text)?.[0].length ?? 0;
    if (at === text.length) return pieces;
    const piece = leadingPiece(text.slice(at), actions);
    if (!piece) return undefined;
    pieces.push(piece);
    at += piece.source.length;
  }
}

function leadingPiece(text: string, actions: readonly ActionSpec[]): Piece | undefined {
  const tagged = leadingTaggedCall(text, actions);
  if (tagged) return { source: tagged.source, calls: [tagged.call] };
  const source = leadingValue(text);
  return source === undefined ? undefined : { source, calls: parseLeniently(source).map(toCall) };
}

function leadingValue(text: string): string | undefined {
  if (!/^[[{]/.test(text)) return undefined;
  let depth = 0;
  for (const { 0: token, index } of text.matchAll(STRING_OR_BRACKET)) {
    if (token.startsWith('"')) continue;
    depth += '[{'.includes(token) ? 1 : -1;
    if (depth === 0) return text.slice(0, index + 1);
  }
  return undefined;
}

/** Parses JSON whose strings may hold real line breaks and tabs, as code often does. A list gives its items. */
function parseLeniently(source: string): unknown[] {
  const escaped = source.replace(STRING_OR_BRACKET, (token) =>
    token.replace(/[\n\r\t]/g, (control) => JSON.stringify(control).slice(1, -1)),
  );
  return [tryJson(escaped)].flat();
}

function toCall(value: unknown): Omit<Call, 'id'> | undefined {
  const call = isRecord(value) && isRecord(value.function) ? value.function : value;
  // An object with a description is an action's definition that the model recites, and no call.
  if (!isRecord(call) || typeof call.name !== 'string' || 'description' in call) return undefined;
  const args = call.arguments ?? call.parameters;
  return args === undefined ? undefined : { name: callName(call.name), arguments: argumentsText(args) };
}

/** Removes spacing, and the line numbers that a file is shown with. */
function squeeze(text: string): string {
  return text.replace(/^ *\d+\||\s/gm, '');
}
