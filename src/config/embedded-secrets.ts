const CREDENTIAL_PATTERNS = [
  // .npmrc, .pypirc, .yarnrc.yml, Cargo's credentials, Gradle's properties, JSON, a URL's query.
  /(?:token|password|passwd|secret|auth|authIdent|api[_-]?key)["']?[ \t]*[=:][ \t]*["']?(?:Bearer )?([^\s"']+)/gi,
  // Maven's settings, where `value` is that of an HTTP header.
  /<(?:password|passphrase|value)>\s*(?:Bearer )?([^<\s]+)/gi,
  // .netrc
  /\bpassword[ \t]+([^\s=:]\S*)/g,
  // A URL's password, or a token in the place of its user.
  /:\/\/[^\s:/@]*:([^\s/]+)@/g,
  /:\/\/([^\s:/@]{20,}):?@/g,
];

/** The credentials inside a URL or a package manager's configuration file. */
export function embeddedSecrets(text: string): string[] {
  return CREDENTIAL_PATTERNS.flatMap((pattern) => [...text.matchAll(pattern)])
    .flatMap(([, value = '']) => [value, percentDecoded(value), value.replace(/&\w+=.*/, '')])
    .filter((value) => !/^(\$\{.*\}|true|false)$/.test(value));
}

function percentDecoded(value: string): string {
  try {
    return decodeURIComponent(value);
  } catch {
    return value;
  }
}
