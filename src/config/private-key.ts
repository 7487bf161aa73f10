import { createPrivateKey } from 'node:crypto';

const PEM = /-----BEGIN ([A-Z ]*PRIVATE KEY)-----([^-]+)-----END \1-----/;

/** An RSA key as ordinary PEM, whatever a shell, a form or a secret store did to its line breaks. */
export function readPrivateKey(value: string): string | undefined {
  const text = value.includes('-----BEGIN') ? value : Buffer.from(value, 'base64').toString();
  const [, kind, body] = PEM.exec(text) ?? [];
  const lines = body?.replace(/\\+[rn]|\s/g, '').match(/.{1,64}/g);
  if (!lines) return undefined;
  const pem = `-----BEGIN ${kind}-----\n${lines.join('\n')}\n-----END ${kind}-----\n`;
  try {
    return createPrivateKey(pem).asymmetricKeyType === 'rsa' ? pem : undefined;
  } catch {
    return undefined;
  }
}
