export const COMMANDS = ['stop', 'retry', 'approve', 'publish', 'help'] as const;
type Command = (typeof COMMANDS)[number];

export type Meaning =
  | { kind: 'command'; command: Command; rest: string }
  /** `addressed`: it starts with `/agent` or mentions the App. */
  | { kind: 'instruction'; addressed: boolean }
  /** Thanks, praise or assent. */
  | { kind: 'courtesy' }
  | { kind: 'for-someone-else' };

const MENTION = /(?<![\w/.])@([a-z\d][\w-]*(?:\/[\w-]+)?)(?:\[bot\])?/gi;
const COURTESY = new Set(
  `thanks thank thx ty you a lot much very so many cheers lgtm sgtm looks look good great nice fine perfect awesome amazing excellent
  cool neat lovely brilliant work job fix one catch to me for the this that it its it's that's is all now well done ok okay approved
  approve approving ship merging merged will merge i i'll and quick change changes update help bot agent 1 makes sense got love really works`.split(
    /\s+/,
  ),
);
/** Without one of these, words that happen to be on the list above are a request, such as "fix this". */
const PRAISE =
  /thank|thx|\bty\b|cheers|[ls]gtm|good|great|nice|fine|perfect|awesome|amazing|excellent|cool|neat|love|brilliant|well done|\bok|approv|ship|merg|\+1|sense|got it|works/i;
const REQUEST_AFTER_PRAISE = /(?:[,.!;:—-]|\band|\bnow)\s*(?:fix|change|update|help)\b/i;
const TO_SOMEONE =
  /^\W*(?:(?:hi|hey|hello|thanks|thank you|sorry|yes|no|ok)\W+)?@|\b(?:cc|fyi|ping|ptal|wdyt)\b|(?:,|\bthink|\bthoughts)\W*@[\w/-]+\W*$|[.!?\n]\s*@[\w/-]+[,:]?\s+(?:can|could|would|what|do|any|please|thoughts)\b/i;
const FILLER = /^(?:\W|please|thanks|it|this|now|anyway|as is)*$/i;
const ASKS_FOR_MORE = /\?|\b(?:please|could|can you|would you|but|should|nit|before merg\w+)\b/i;

/** What a maintainer's comment asks of the App, decided without a model so that small talk costs nothing. */
export function meaningOf(body: string, appSlug: string): Meaning {
  // Quoted text and code are not the writer's own words.
  const own = body.replace(/<!--[^]*?-->|^\s*>.*$/gm, '').trim();
  const spoken = own.replace(/(`{3,}|~{3,})[^]*?(?:\1|$)|`[^`\n]*`/g, ' code ');
  const [, word = '', rest = ''] =
    new RegExp(`^(?:@${appSlug}(?:\\[bot\\])?[,:]?\\s+)?/agent(?![\\w/-])[:\\s]*(\\S*)([^]*)$`, 'i').exec(
      own,
    ) ?? [];
  const isSlash = word !== '' || /^\/agent\W*$/i.test(own);
  const command = COMMANDS.find(
    (name) => name === (word.toLowerCase().replace(/[.,:!]+$/, '') || (isSlash ? 'help' : '')),
  );
  // "/agent help me with this" is a request. After `stop` more words change nothing, since stopping is safe.
  const isSentence = (command === 'help' || command === 'publish') && !FILLER.test(rest.split('\n')[0] ?? '');
  if (command && !isSentence) return { kind: 'command', command, rest: rest.trim() };

  const mentioned = [...spoken.matchAll(MENTION)].map(([, name = '']) => name.toLowerCase());
  const addressed = isSlash || mentioned.includes(appSlug.toLowerCase());
  if (isCourtesy(spoken.replace(MENTION, ' '))) return { kind: 'courtesy' };
  if (!addressed && mentioned.length > 0 && TO_SOMEONE.test(spoken) && !own.includes('```suggestion'))
    return { kind: 'for-someone-else' };
  return { kind: 'instruction', addressed };
}

function isCourtesy(text: string): boolean {
  const words =
    text
      .toLowerCase()
      .replace(/:[a-z_+\d]+:/g, ' ')
      .replaceAll('’', "'")
      .match(/[\p{L}\p{N}']+/gu) ?? [];
  if (text.includes('?') || REQUEST_AFTER_PRAISE.test(text)) return false;
  return words.length === 0 || (PRAISE.test(text) && words.every((word) => COURTESY.has(word)));
}

/** An approving review's text is a verdict, not a request, unless it plainly asks for something. */
export function asksDespiteApproval(body: string): boolean {
  return ASKS_FOR_MORE.test(body);
}
