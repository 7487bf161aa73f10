export const REDACTED = '[redacted]';

/** Anything shorter is a dummy, and replacing it would damage ordinary text. */
const MIN_SECRET_LENGTH = 8;
const STAND_INS =
  /^(password|postgres|changeme|development|fixwright|anything|placeholder|not[-_ ]?needed|lm-studio)$/i;

/** Tokens added at run time expire within the hour, so the oldest can be forgotten. */
export const MAX_ADDED_SECRETS = 512;

export interface Redactor {
  add(secret: string): void;
  /** Removes known values and anything shaped like a credential. */
  text(value: string): string;
  /** As `text`, but spares the passwords in URLs and headers that tests and bug reports are full of. */
  tokens(value: string): string;
  /** Removes known values only, for text such as source code in which a look-alike must survive. */
  known(value: string): string;
}

export function createRedactor(secrets: readonly string[]): Redactor {
  const fixed = [...new Set(secrets.flatMap(formsOf))];
  const added = new Map<string, string[]>();
  const known = (value: string): string => removeAll(value, [fixed, ...added.values()].flat());
  return {
    add(secret) {
      added.delete(secret);
      added.set(secret, formsOf(secret));
      const [oldest] = added.keys();
      if (added.size > MAX_ADDED_SECRETS && oldest !== undefined) added.delete(oldest);
    },
    known,
    tokens: (value) => TOKEN_SHAPES.reduce(removeShape, known(value)),
    text: (value) => [...TOKEN_SHAPES, ...PASSWORD_SHAPES].reduce(removeShape, known(value)),
  };
}

function formsOf(given: string): string[] {
  const secret = given.trim();
  if (secret.length < MIN_SECRET_LENGTH || STAND_INS.test(secret)) return [];
  const bytes = Buffer.from(secret);
  // Inside a longer encoded text, such as `user:token`, it may start at any of three offsets.
  const embedded = [0, 1, 2].map((offset) =>
    Buffer.concat([Buffer.alloc(offset), bytes])
      .toString('base64')
      .slice(Math.ceil((offset * 4) / 3), Math.floor(((offset + bytes.length) * 4) / 3)),
  );
  const forms = [
    secret,
    JSON.stringify(secret).slice(1, -1),
    encodeURIComponent(bytes.toString()),
    new URLSearchParams({ '': secret }).toString().slice(1),
    Buffer.from(given).toString('base64'),
    bytes.toString('base64url'),
    ...embedded,
    // A key can be shown a few lines at a time.
    ...(secret.startsWith('-----BEGIN') ? (secret.match(/^[A-Za-z0-9+/]{64}$/gm) ?? []) : []),
  ];
  return [...new Set(forms)];
}

/** Overlapping matches are merged, so that one secret cannot leave part of another showing. */
function removeAll(text: string, needles: readonly string[]): string {
  const spans: [number, number][] = [];
  for (const needle of needles) {
    for (let at = text.indexOf(needle); at >= 0; at = text.indexOf(needle, at + needle.length)) {
      spans.push([at, at + needle.length]);
    }
  }
  let result = '';
  let done = 0;
  for (const [start, end] of spans.sort((a, b) => a[0] - b[0])) {
    if (start >= done) result += text.slice(done, start) + REDACTED;
    done = Math.max(done, end);
  }
  return result + text.slice(done);
}

interface Shape {
  /** Two groups: the text to keep, then the secret. */
  pattern: RegExp;
  isSecret?: (candidate: string) => boolean;
}

// Each pattern stays linear: a scan that can fail is bounded, or cannot start again inside what it covered.
const TOKEN_SHAPES: readonly Shape[] = [
  {
    pattern:
      /()(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:(?!-----)[^]){0,16000}-----END [A-Z ]{0,20}PRIVATE KEY-----)/g,
    isSecret: (block) => /[A-Za-z0-9+/]{32}/.test(block),
  },
  // The same, cut off before its end.
  {
    pattern: /()(-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----(?:(?:\s|\\[rn]){1,16}[A-Za-z0-9+/=]{16,}){1,400})/g,
  },
  {
    pattern:
      /()(ghs_\d{1,20}_[\w.-]{19,}[\w-]|gh[pousr]_[A-Za-z0-9]{30,}|github_pat_[A-Za-z0-9]{20}\w{20,})/g,
  },
  {
    pattern: /(?<![\w-])()(sk-[\w-]{20,})/g,
    isSecret: (key) => /[A-Za-z0-9]{32}/.test(key) || (/\d/.test(key) && /[A-Z]/.test(key)),
  },
  { pattern: /(?<![\w-])()(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)/g },
  { pattern: /()(\b(?:AKIA|ASIA)[A-Z0-9]{16}\b|\bnpm_[A-Za-z0-9]{36,}|pypi-Ag[\w-]{40,})/g },
];

const PASSWORD_SHAPES: readonly Shape[] = [
  {
    pattern: /(:\/\/[^\s:/?#@"'`]{0,256}:)([^\s/?#"'`]{1,2048})(?=@)/g,
    isSecret: (password) => !/^(\$[A-Za-z_]\w*|%\w|%\w+%|\*+)$|[{}<>]|^[$%]\(/.test(password),
  },
  {
    pattern:
      /(authorization\\?["']?[ \t]{0,8}[:=][ \t]{0,8}\\?["']?(?:bearer|basic|token)[ \t]{1,8})([\w.~+/=-]{8,})/gi,
    isSecret: (credential) => !/^[A-Z]+(_[A-Z]+)+$/.test(credential),
  },
];

function removeShape(text: string, { pattern, isSecret }: Shape): string {
  return text.replace(pattern, (match, kept: string, candidate: string) =>
    (isSecret?.(candidate) ?? true) ? kept + REDACTED : match,
  );
}
