// Which part of a maintainer's comment is worth keeping. No model has a say, since an issue can steer one.
import { visibleText } from '../../agent/untrusted.ts';
import { rewriteMarkdown } from '../../report/markdown-nodes.ts';
import { isPortable, isRequest, isRule, refersBack, speech, withoutCourtesy } from './rule-wording.ts';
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
  /(?:@\w|\b(?:issue|reporter|report|comment|author|user|they|he|she|their|bot|model|agent)\b|^from\b|\b(?:shows|reads|prints)\b)[^:]*:(?:\s|$)/i;
/** What follows a colon in one of these is its reason. */
const ORDER = /^(?:we )?(?:always|never|do not|don't|use|prefer)\b/i;
const REPORTED =
  /(?<!\b(?:I|we) )\b(?:says?|said|wrote|writes|claim(?:s|ed)|suggest(?:s|ed)|thinks|wants|insists|argue[sd]|told|according to|quot(?:e|ing)|from the (?:issue|report|log))\b/i;
const SENTENCE_END =
  /(?<=[.!?]["”')]?)(?<!\b(?:e\.g|i\.e|vs|etc)\.)\s+|(?<=[。！？])|\n\s*(?:[-*+]|\d+\.)\s+/;
const LIST_AFTER_COLON = /^(.*:)((?:\s*\n[ \t]*(?:[-*+]|\d+\.) .*)+)/gm;
const OPENING = /^(?:(?:[-*+]|\d+\.)\s+|@[\w[\]-]+[,:]?\s+|\/agent\b:?\s*)+/i;
/** Announces the writer's own points, unlike "Bad ideas:" or "The log shows:". */
const OWN_POINTS =
  /(?:^|[.!,] )(?:(?:I have|just|but|a|few|some|one|two|three|couple|of|more|small|minor) )*(?:things?|points?|notes|comments|requests|changes|nits?|remember):$/i;
const QUESTION = /[?？]\W*$/;
/** Stands where quoted text or a code block was. */
const OMITTED = '\0';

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
    return isRule(sentence) || (next !== undefined && isRule(next) && refersBack(next));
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
    type === 'blockquote' || type === 'code' ? `\n\n${OMITTED}\n\n` : undefined,
  );
  const marked = (prose ?? '')
    .replace(MAIL_FOOTER, '')
    .replace(QUOTED_HTML, `\n\n${OMITTED}\n\n`)
    .replace(LIST_AFTER_COLON, (whole, lead: string, list: string) => {
      // An item of "Never do these:" must not stand alone.
      const items = list.split(/\s*\n\s*(?:[-*+]|\d+\.) /).slice(1);
      const joined = items.map((item) =>
        item
          .trim()
          .replace(/\.$/, '')
          .replace(/[.!?] /g, ', '),
      );
      return OWN_POINTS.test(lead) ? whole : `${lead} ${joined.join('; ')}`;
    })
    // A quotation may span sentences and paragraphs, so it is marked before the text is split.
    .replace(CODE_OR_QUOTATION, (part) =>
      part.startsWith('`') || part.split(/\s+/).length <= 3 ? part : OMITTED,
    );
  const parts = marked.split(/\n\s*\n/).flatMap((paragraph) => paragraph.split(SENTENCE_END));
  if (body.length > READ_CHARACTERS) parts.pop();

  const sentences: string[] = [];
  const tidy = parts.map((part) => part.replace(/\s+/g, ' ').trim().replace(OPENING, '')).filter(Boolean);
  for (const [at, sentence] of tidy.entries()) {
    const said = speech(sentence);
    if (sentence.endsWith(':')) {
      // There is no telling where the text that it introduces ends, unless that is marked.
      if (OWN_POINTS.test(sentence) || tidy[at + 1] === OMITTED) continue;
      break;
    }
    if (sentence.includes(OMITTED)) continue;
    const isOrder = ORDER.test(said) && !(/^(?:we|use|prefer)\b/i.test(said) && REPORTED.test(said));
    const isReported = !isOrder && REPORTED.test(said);
    // Nor where what "the reporter says: …" ends.
    if (isReported ? said.includes(':') : !isOrder && INTRODUCES.test(said)) break;
    if (!isReported && (!QUESTION.test(sentence) || isRequest(sentence))) sentences.push(sentence);
  }
  return sentences;
}

function borrowedFrom(foreign: readonly string[]): (sentence: string) => boolean {
  const wordsOf = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];
  const theirs = foreign.map((text) => ` ${wordsOf(text).join(' ')} `).join('\n');
  return (sentence) => {
    const words = wordsOf(withoutCourtesy(sentence));
    const length = Math.min(BORROWED_WORDS, words.length);
    return words.some(
      (_, at) =>
        at + length <= words.length && theirs.includes(` ${words.slice(at, at + length).join(' ')} `),
    );
  };
}
