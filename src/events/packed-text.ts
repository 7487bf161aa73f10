import { gunzipSync, gzipSync } from 'node:zlib';

/** Patches are logged packed: they are large, and redaction must never alter their bytes. */
export function pack(text: string): string {
  return gzipSync(text).toString('base64');
}

export function unpack(packed: string): string {
  return gunzipSync(Buffer.from(packed, 'base64')).toString();
}
