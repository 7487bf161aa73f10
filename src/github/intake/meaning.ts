const COMMANDS = ['stop', 'retry', 'approve', 'publish', 'help', 'memory', 'forget'] as const;
type Command = (typeof COMMANDS)[number];

export type Meaning =
  | { kind: 'command'; command: Command; rest: string }
  /** `addressed`: a line of it starts with `/agent`, or it mentions the App. */
  | { kind: 'instruction'; addressed: boolean }
  /** Thanks, praise or assent. */
  | { kind: 'courtesy' }
  | { kind: 'for-someone-else' };

/** Small talk is short. Not judging longer texts also keeps the patterns below cheap. */
const SMALL_TALK_CHARACTERS = 600;

const SLASH_LINE = /^(?:@[\w[\]-]+[,:]? +)?\/agent(?![\w/-])[: \t]*(\S*)(.*)$/im;
const FORGET_LINE = /^\/agent +forget\b(.*)$/gim;
const FILLER = /^(?:\W|please|thanks|it|this|now|anyway|as is)*$/i;
const PAGE = /^(?:page )?(\d{1,4})$/;
/** Anything that might be meant as an entry's id, so that a mistyped one is answered and starts no round. */
const ENTRY_ID = /^(?:[a-f]{6,}|[a-z]*\d[a-z\d]*)$/;
const MENTION = /(?<![\w/.])@([a-z\d][\w-]*(?:\/[\w-]+)?)(?:\[bot\])?/gi;

const COPIED_IN = /\/?\b(?:cc|fyi|ping|ptal)\b:?(?:[ ,]*@[\w/-]+)+/gi;
const TO_SOMEONE = [
  // "@property would be cleaner" speaks about a name, not to a person.
  /^(?:(?:hi|hey|hello|thanks|thank you|sorry|yes|no|ok)\W+)?@[\w/-]+(?![\w/.(-])(?! +(?:(?:is|would|should|could|can|needs|has|was|does)(?:n't)?\b(?! +(?:you|we|this|that|it)\b)|decorator|annotation|here\b))/i,
  /(?:,|\bthink|\bthoughts|\bwdyt)\W*@[\w/-]+\W*$/i,
  /[.!?\n]\s*@[\w/-]+[,:]?\s+(?:(?:can|could|would|do) you|what|any|please|thoughts|wdyt)\b/i,
];

const PRAISE =
  /^(?:(?:many|great|ok|and|this|that|it|all|very|really|so) )*(?:thanks?|thx|ty|cheers|[ls]gtm|(?:looks?|sounds?|seems?) (?:all |very |really )?(?:good|great|fine|right)|good|great|nice|perfect|awesome|amazing|excellent|cool|neat|lovely|love it|brilliant|well done|ok|okay|approv(?:ed|ing)|ship it|(?:i'll |i will |will )merge|merg(?:ing|ed)|makes sense|got it|works|1$)\b/;
const ASKS_FOR_MORE =
  /\?|\b(?:please|but|except|though|however|instead|nit|todo|missing|still|needs?|now (?!works|pass)\w+|and (?:add|fix|also|remove|rename|update)|(?:could|can|would) (?:you|we)|(?:you|we) should|should (?:be|also|not)|before merg\w+)\b/i;

/** What a maintainer's comment asks of the App, decided without a model so that small talk costs nothing. */
export function meaningOf(body: string, appSlug: string): Meaning {
  // Quoted text and code are not the writer's own words.
  const own = body
    .replaceAll('\r\n', '\n')
    .replace(/<!--[^]*?(?:-->|$)/g, '')
    .replace(/^[ \t]*>.*$/gm, '')
    .trim();
  const spoken = own
    .replace(/`([\da-f]{8}|all)`/gi, '$1')
    .replace(/(`{3,}|~{3,})[^]*?(?:\1|$)|`[^`\n]*`/g, '`code`');
  const [line, word = '', more = ''] = SLASH_LINE.exec(spoken) ?? [];
  const command =
    line &&
    COMMANDS.find(
      (name) => name === (word.toLowerCase().replace(/[.,:!]+$/, '') || (spoken === line && 'help')),
    );
  // "/agent help me with this" is a request. After `stop` more words change nothing, since stopping is safe.
  const isSentence = (command === 'help' || command === 'publish') && !FILLER.test(more);
  if (command === 'memory' || command === 'forget') {
    const rest = memoryArguments(command, more);
    // "/agent forget everything", followed by what to do instead, is about the work. Deleting cannot be undone.
    const isAboutWork = rest === 'all' && !isCourtesy(spoken.slice(spoken.indexOf(line!) + line!.length));
    const further = command === 'forget' && rest !== 'all' ? [...spoken.matchAll(FORGET_LINE)].slice(1) : [];
    const all = [rest, ...further.map(([, words = '']) => memoryArguments('forget', words))];
    if (rest !== undefined && !isAboutWork)
      return { kind: 'command', command, rest: all.filter(Boolean).join(' ') };
  } else if (command && !isSentence) {
    const rest = own.replace(line.slice(0, line.length - more.length), '').trim();
    return { kind: 'command', command, rest: isCourtesy(rest) ? '' : rest };
  }

  // Registration adds a suffix to the name, which people leave off.
  const names = [appSlug.toLowerCase(), 'fixwright'];
  const addressed =
    line !== undefined ||
    [...spoken.matchAll(MENTION)].some(([, name = '']) => names.includes(name.toLowerCase()));
  if (spoken.length > SMALL_TALK_CHARACTERS || own.includes('```suggestion'))
    return { kind: 'instruction', addressed };
  const said = spoken.replace(COPIED_IN, '').trim();
  const isOnlyCopying = said !== spoken && !/\w/.test(said);
  if (!isOnlyCopying && isCourtesy(said)) return { kind: 'courtesy' };
  const isForOthers = isOnlyCopying || TO_SOMEONE.some((pattern) => pattern.test(said));
  return isForOthers && !addressed ? { kind: 'for-someone-else' } : { kind: 'instruction', addressed };
}

/** Undefined for a sentence, such as "/agent memory use doubled" or "/agent forget about the docs". */
function memoryArguments(command: 'memory' | 'forget', more: string): string | undefined {
  const words = (more.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).filter(
    (word) => !['please', 'thanks', 'and', 'list', 'entry', 'id'].includes(word),
  );
  const text = words.join(' ');
  if (command === 'memory') return text && PAGE.exec(text)?.[1];
  if (text === 'all' || text === 'everything') return 'all';
  if (words.every((word) => ENTRY_ID.test(word))) return text;
  // Well-formed ids may be followed by a reason.
  return /^[\da-f]{8}(?: [\da-f]{8})*(?= )/.exec(text)?.[0];
}

/** Every clause is praise, and none asks for anything. In doubt it is a request, since those must not be lost. */
function isCourtesy(text: string): boolean {
  if (text.length > SMALL_TALK_CHARACTERS || ASKS_FOR_MORE.test(text) || text.includes('`')) return false;
  const clauses = text
    .toLowerCase()
    .replaceAll('’', "'")
    .replace(MENTION, ' ')
    .replace(/:[a-z_+\d]+:/g, ' ')
    .split(/[,.!;:\n—]| - /);
  return clauses
    .map((clause) => clause.match(/[\p{L}\p{N}']+/gu)?.join(' '))
    .every((words) => !words || PRAISE.test(words));
}

/** An approving review's text is a verdict, not a request, unless it plainly asks for something. */
export function asksDespiteApproval(body: string): boolean {
  return ASKS_FOR_MORE.test(body);
}
