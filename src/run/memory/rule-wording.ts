// Tells a general rule from a remark about one change, by its English wording.
import { keywordsOf } from './words.ts';

const LONGEST_RULE = 400;
const LONGEST_REQUEST = 200;

const ASKS = String.raw`(?:could|can|would) you(?! (?:explain|tell|say|clarify|check|confirm|think|rather|prefer)\b)|(?:could|can) we(?= (?:please|avoid|not|stop)\b)`;
const POLITE = new RegExp(
  String.raw`^(?:(?:please|pls|nit(?:pick)?|minor(?=\W*:)|style(?=\W*:)|non-blocking|also|and|but|again|just|thanks|note|let['’]s|I(?:['’]d| would)?(?= prefer)|${ASKS})\b[^\w\x60]*)+`,
  'i',
);
const DECLARED = /^(?:rule|remember|convention)\s*[:,]/i;
const NOT_LASTING =
  /\b(?:for now|this (?:time|once|case|pr|pull request|patch|change|commit)|just here|temporar\w+|yet|anymore|never ?mind|disagree|not sure|(?:if|whether|when) we|never (?:get|reach|end up) here)\b/i;
/** Steers the work at hand, or finds fault with what its code does. */
const ABOUT_THIS_WORK =
  /\b(?:(?:anything|nothing|everything) else|(?:first|second|third|last|other) (?:option|approach|one)|option (?:[a-d]|\d)|the (?:former|latter)|which is (?:wrong|a bug)|too \w+ here)\b|^(?:do not|don't) merge\b|^no (?:worries|problems|objections|concerns|(?:more |further )?(?:comments|changes))\b/i;
const RULE = [
  /^(?:always|never)\b|^remember (?:to|that)\b/i,
  // "You never close it" is a finding.
  /\b(?:should|must|we|please)(?: \w+)? (?:always|never)\b/i,
  // "We return early" only describes the code.
  /\bwe (?:generally|usually|normally|typically|try to|tend to)\b/i,
  /\bwe (?:only )?(?:use|prefer|avoid|keep|put|write(?! to\b)|name|require|follow|indent)\b/i,
  /\bwe (?:do not|don't) (?:use|do|allow|put|write|mock|commit|add|accept|support|want(?! to\b| th))\b/i,
  /\b(?:(?:our|the|by|house|project|team) (?:\w+ )?(?:conventions?|policy|guidelines?)|(?:our|house|project) (?:\w+ )?(?:style|rule|practice)|style guide)\b/i,
  /\b(?:in|across|throughout) (?:this|our|the whole) (?:repo|repository|project|codebase|code base|package)\b|\bthis (?:repo|repository|project|codebase) (?:uses|prefers|requires|avoids|keeps|follows|does not|doesn't|never|always)\b/i,
  /\b(?:from now on|going forward|in (?:the )?future|next time|as a (?:general )?rule)\b|^in general\b/i,
];
/** A rule only if it points at nothing in particular. */
const PREFERENCES = [
  /^(?:prefer|avoid|use(?! \d)|stop using|(?:do not|don't|not) (?:use|ever))\b/i,
  /^(?:do not|don't) (?!forget|worry|bother)\w+ (?!the\b|my\b|your\b)\w/i,
  /^no (?:[\w`-]+ ){0,2}\w+[^s\W]s\b(?:(?: please)?\W*$|,)/i,
  /^(?:all|every|each|any)\b.{1,60}\b(?:must|should|needs?|ha(?:s|ve) to|go(?:es)? in|belongs?)\b(?! (?:still )?pass)/i,
  /^(?!the |your )(?:[\w`-]+ ){0,2}\w+[^s\W]s (?:must|should|belong|(?:go|live) (?:in|under|at|next to))\b(?! (?:still )?pass)/i,
];
const POINTS =
  /\b(?:this|these|those|it|them|here|there|above|below|now|line \d+)\b|^(?:\S+ ){0,2}that\b|\bthat\s*(?:[.,!]|$)/i;
const CONTRAST = /\b(?:instead of|rather than|over)\b|, not\b/i;
const REASON = /,? (?:because|since) .*|(?:[,;:]| [-–—]) (?:it|they|that|this|we're|we are)\b.*/i;
const REFERS_BACK =
  /^(?:this|that|it)\b|\b(?:do|like|use|it) (?:this|that|it|so|those|them)\W*(?:here|in .*)?\W*$/i;
/** Requests that recur without being anyone's rule. */
const CHORE =
  /^(?:re(?:name|vert|base|try|run|solve|move)|fix|try|undo|delete|merge|go|continue|thank|looks?|good|great|nice|yes|no,|ok|i\b)/i;

export function withoutCourtesy(sentence: string): string {
  return sentence.replace(POLITE, '');
}

/** What the patterns read: no code, emphasis or opening courtesy. */
export function speech(sentence: string): string {
  return withoutCourtesy(
    sentence
      .replace(/`[^`]*`/g, '`x`')
      .replaceAll('’', "'")
      .replaceAll('*', ''),
  );
}

/** "Could you use the logger?" is a question only in form. */
export function isRequest(sentence: string): boolean {
  return /\b(?:could|can|would) (?:you|we)\b/i.test(POLITE.exec(sentence)?.[0] ?? '');
}

export function refersBack(sentence: string): boolean {
  return REFERS_BACK.test(speech(sentence));
}

export function isRule(sentence: string): boolean {
  const said = speech(sentence);
  if (said.length > LONGEST_RULE) return false;
  if (DECLARED.test(said)) return true;
  if (isPassing(said)) return false;
  // "It breaks because we use a Map" states no rule.
  const stated = said.replace(/\b(?:because|since) we\b.*/i, '');
  const clauses = [stated, ...stated.split(/[,;:] | [-–—] /).map(withoutCourtesy)];
  if (RULE.some((pattern) => clauses.some((clause) => pattern.test(clause)))) return true;
  const wish = wishIn(said);
  // Where both the wanted and the unwanted thing are named, "here" only says where it was noticed.
  const isComplete = CONTRAST.test(wish) || /^(?:avoid|stop using|(?:do not|don't|not) use)\b/i.test(wish);
  return (
    PREFERENCES.some((pattern) => pattern.test(wish)) &&
    !POINTS.test(isComplete ? wish.replace(/ here\b/i, '') : wish)
  );
}

/** Whether the sentences could be said of any change. */
export function isPortable(sentences: readonly string[]): boolean {
  const text = sentences.join(' ');
  const said = speech(text);
  const wish = wishIn(said).replace(/ (?:here|for this)(?=\W*$)/i, '');
  return (
    sentences.length <= 2 &&
    text.length <= LONGEST_REQUEST &&
    keywordsOf(text).size >= (/^needs? an? /i.test(wish) ? 1 : 2) &&
    !isPassing(said) &&
    !POINTS.test(wish) &&
    !CHORE.test(wish)
  );
}

function isPassing(said: string): boolean {
  return NOT_LASTING.test(said) || ABOUT_THIS_WORK.test(said);
}

/** "This should use X, it is faster" asks to "use X". */
function wishIn(said: string): string {
  return said
    .replace(REASON, '')
    .replace(/^(?:this|you|we) should (?=use|not use|avoid)|^this (?=needs an? )/i, '');
}
