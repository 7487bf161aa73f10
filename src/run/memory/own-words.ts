// Which part of a maintainer's comment is worth keeping. No model has a say, since an issue can steer one.
import { visibleText } from '../../agent/untrusted.ts';
import { rewriteMarkdown } from '../../report/markdown-nodes.ts';
import { keywordsOf } from './words.ts';

const MOST_CHARACTERS = 400;
/** Reading no further keeps the patterns below cheap. */
const READ_CHARACTERS = 4000;
/** So many words in a row that someone else wrote first are theirs, quotation marks or not. */
const BORROWED_WORDS = 6;

const QUOTED_HTML =
  /<(blockquote|q|pre|details)>[^]*(?:<\/\1>)|<(?:blockquote|q|pre|details)>[^]*|~~[^~]+~~(?!~)/gi;
const MAIL_FOOTER = /^(?:-{2,} ?(?:Original|Forwarded) message|From: .*@|On .{1,200} wrote:$)[^]*/im;
const CODE_OR_QUOTATION = /`[^`\n]*`|["“„«][^"“”«»]*(?:["”“»]|$)|(?<!\w)['‘][^\n]*?['’](?!\w)/g;
/** A sentence with a colon that names someone else, or their text. */
const INTRODUCES =
  /(?:@\w|\b(?:issue|reporter|report|comment|author|user|they|he|she|their|bot|model|agent)\b)[^:]*:(?:\s|$)/i;
const REPORTED =
  /(?<!\b(?:I|we) )\b(?:says?|said|wrote|writes|claim(?:s|ed)|suggest(?:s|ed)|thinks|wants|insists|argue[sd]|told|according to|quot(?:e|ing)|from the (?:issue|report|log))\b/i;
const SENTENCE_END =
  /(?<=[.!?]["”')]?)(?<!\b(?:e\.g|i\.e|vs|etc)\.)\s+|(?<=[。！？])|\n\s*(?:[-*+]|\d+\.)\s+/;
const LIST_AFTER_COLON = /:((?:\s*\n[ \t]*[-*+] .*)+)/g;
const OPENING = /^(?:(?:[-*+]|\d+\.)\s+|@[\w[\]-]+[,:]?\s+|\/agent\b:?\s*)+/i;
const POLITE = /^(?:(?:please|pls|nit|also|and|but|again|just|thanks|note)\b\W*)+/i;

const QUESTION = /[?？]\W*$/;
const NOT_LASTING =
  /\b(?:for now|this (?:time|once|case|pr|pull request|patch|change|commit)|just here|temporar\w+|yet|anymore|never ?mind|disagree|not sure|(?:if|whether|when|because|since) we|never (?:get|reach|end up) here)\b/i;
const RULE = [
  /^(?:always|never)\b|^(?:rule|remember|convention)\s*[:,]|^remember (?:to|that)\b/i,
  /\b(?:should|must|we|please|you)(?: \w+)? (?:always|never)\b/i,
  // "We return early" only describes the code.
  /\bwe (?:generally|usually|normally|typically|try to|tend to)\b/i,
  /\bwe (?:only )?(?:use|prefer|avoid|keep|put|write|name|require|follow|indent)\b/i,
  /\bwe (?:do not|don't) (?:use|do|allow|put|write|mock|commit|add|accept|support)\b/i,
  /\b(?:(?:our|the|by|house|project|team) (?:\w+ )?(?:conventions?|policy|guidelines?)|(?:our|house|project) (?:\w+ )?(?:style|rule|practice)|style guide)\b/i,
  /\b(?:in|across|throughout) (?:this|our|the whole) (?:repo|repository|project|codebase|code base|package)\b|\bthis (?:repo|repository|project|codebase) (?:uses|prefers|requires|avoids|keeps|follows|does not|doesn't|never|always)\b/i,
  /\b(?:from now on|going forward|in (?:the )?future|next time|as a (?:general )?rule|in general)\b/i,
];
/** A rule only if it points at nothing in particular. */
const PREFERENCES = [
  /^(?:prefer|avoid|use|(?:do not|don't) (?:use|ever))\b/i,
  /^(?:do not|don't) (?!forget|worry|bother)\w+ (?!the\b|my\b|your\b)\w/i,
  /^no (?:[\w`-]+ ){0,2}\w+[^s\W]s\b(?:\W*$|,)/i,
  /^(?:all|every|each|any)\b.{1,60}\b(?:must|should|needs?|ha(?:s|ve) to|go(?:es)? in|belongs?)\b(?! (?:still )?pass)/i,
  /^(?!the |your )(?:[\w`-]+ ){0,2}\w+[^s\W]s (?:must|should|belong|go (?:in|under)|live (?:in|under))\b(?! (?:still )?pass)/i,
];
const POINTS =
  /\b(?:this|these|those|it|them|here|there|above|below|now|line \d+)\b|^(?:\S+ ){0,2}that\b|\bthat\s*(?:[.,!]|$)/i;
const REFERS_BACK =
  /^(?:this|that|it)\b|\b(?:do|like|use|it) (?:this|that|it|so|those|them)\W*(?:here|in .*)?\W*$/i;
/** Requests that recur without being anyone's rule. */
const CHORE =
  /^(?:re(?:name|vert|base|try|run|solve|move)|fix|try|undo|delete|merge|go|continue|thank|looks?|good|great|nice|yes|no,|ok|i\b)/i;

export interface Saying {
  kind: 'correction' | 'request';
  text: string;
}

/**
 * The sentences of a comment that state a general rule; failing that, a short request that could be made of
 * any change. `foreign` is what others have written, which the comment may have pasted.
 */
export function sayingOf(body: string, foreign: readonly string[] = []): Saying | undefined {
  const own = ownSentences(body);
  if (!own.some(isRule) && !isPortable(own)) return undefined;
  const borrowed = borrowedFrom(foreign);
  const sentences = own.filter((sentence) => !borrowed(sentence));
  const rules = sentences.filter((sentence, at) => {
    const next = sentences[at + 1];
    // "Throw, don't return null. That is our convention."
    return isRule(sentence) || (next !== undefined && isRule(next) && REFERS_BACK.test(speech(next)));
  });
  // Whole sentences only: half of one may say the opposite.
  let room = MOST_CHARACTERS;
  const text = rules.filter(({ length }) => (room -= length + 1) >= 0).join(' ');
  if (keywordsOf(text).size > 0) return { kind: 'correction', text };
  return isPortable(sentences) ? { kind: 'request', text: sentences.join(' ') } : undefined;
}

function ownSentences(body: string): string[] {
  const visible = visibleText(body.slice(0, READ_CHARACTERS));
  const prose = rewriteMarkdown(visible, ({ type }) =>
    type === 'blockquote' || type === 'code' ? '\n\n' : undefined,
  );
  const marked = (prose ?? '')
    .replace(MAIL_FOOTER, '')
    .replace(QUOTED_HTML, '\n\n')
    .replace(
      LIST_AFTER_COLON,
      (_, list: string) =>
        `: ${list
          .split(/\s*\n\s*[-*+] /)
          .slice(1)
          .join('; ')}`,
    )
    // A quotation may span sentences and paragraphs, so it is marked before the text is split.
    .replace(CODE_OR_QUOTATION, (part) =>
      part.startsWith('`') || part.split(/\s+/).length <= 3 ? part : '\0',
    );
  const parts = marked.split(/\n\s*\n/).flatMap((paragraph) => paragraph.split(SENTENCE_END));
  if (body.length > READ_CHARACTERS) parts.pop();

  const sentences: string[] = [];
  for (const part of parts) {
    const sentence = part.replace(/\s+/g, ' ').trim().replace(OPENING, '');
    if (!sentence || sentence.includes('\0')) continue;
    const said = speech(sentence);
    const isOrder = /^(?:always|never|do not|don't)\b/i.test(said);
    const isReported = !isOrder && REPORTED.test(said);
    // There is no telling where what "the reporter says:" ends.
    if (isReported ? said.includes(':') : !isOrder && INTRODUCES.test(said)) break;
    if (!isReported && !QUESTION.test(sentence) && !sentence.endsWith(':')) sentences.push(sentence);
  }
  return sentences;
}

/** What the patterns read: no code, emphasis or opening courtesy. */
function speech(sentence: string): string {
  return sentence
    .replace(/`[^`]*`/g, '`x`')
    .replaceAll('’', "'")
    .replaceAll('*', '')
    .replace(POLITE, '');
}

function isRule(sentence: string): boolean {
  const said = speech(sentence);
  if (said.length > MOST_CHARACTERS || NOT_LASTING.test(said)) return false;
  const clauses = [said, ...said.split(/[,;:] | [-–—] /).map((clause) => clause.replace(POLITE, ''))];
  return (
    RULE.some((pattern) => clauses.some((clause) => pattern.test(clause))) ||
    (PREFERENCES.some((pattern) => pattern.test(said)) && !POINTS.test(said))
  );
}

function isPortable(sentences: readonly string[]): boolean {
  const text = sentences.join(' ');
  const said = speech(text);
  return (
    sentences.length <= 2 &&
    text.length <= MOST_CHARACTERS / 2 &&
    keywordsOf(text).size >= 2 &&
    ![POINTS, NOT_LASTING, CHORE].some((pattern) => pattern.test(said))
  );
}

function borrowedFrom(foreign: readonly string[]): (sentence: string) => boolean {
  const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const theirs = foreign.map((text) => ` ${wordsOf(text).join(' ')} `).join('\n');
  return (sentence) => {
    const words = wordsOf(sentence.replace(POLITE, ''));
    const length = Math.min(BORROWED_WORDS, words.length);
    return words.some(
      (_, at) =>
        at + length <= words.length && theirs.includes(` ${words.slice(at, at + length).join(' ')} `),
    );
  };
}
