import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { packageFile } from '../../base/package-files.ts';
import { Html, markup, type Content } from './html.ts';

// A browser hashes the text after it has turned CRLF into LF.
export const asset = (name: string): string =>
  readFileSync(packageFile(`assets/viewer/${name}`), 'utf8').replaceAll('\r\n', '\n');
export const hashOf = (text: string): string =>
  `'sha256-${createHash('sha256').update(text).digest('base64')}'`;

export const STYLE = asset('style.css') + asset('run.css') + asset('operator.css') + asset('setup.css');
const SCRIPT = asset('script.js') + asset('checklist.js');

/** The policy allows only this style sheet and this script, whatever text a page may come to hold. */
const FILE_POLICY = `default-src 'none'; style-src ${hashOf(STYLE)}; script-src ${hashOf(SCRIPT)}; img-src data:; base-uri 'none'`;
export const SERVED_POLICY = `${FILE_POLICY}; connect-src 'self'; form-action 'self'; frame-ancestors 'none'`;

/** A file has no headers, so it carries its policy itself. */
export function htmlPage(title: string, body: Content, { isFile = false } = {}): Html {
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8">
${isFile && markup`<meta http-equiv="content-security-policy" content="${FILE_POLICY}; form-action 'none'">`}
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="referrer" content="no-referrer">
<title>${title} · Fixwright</title><link rel="icon" href="data:,"><style>${new Html(STYLE)}</style></head>
<body>${body}<script type="module">${new Html(SCRIPT)}</script></body></html>
`;
}
