import { readFileSync } from 'node:fs';
import { packageFile } from '../../src/base/package-files.ts';

/** A real PNG of 256×128. */
export const STRIPES = readFileSync(packageFile('assets/stripes.png'));

/** A PNG whose header gives this size. `tail` follows its end, to make it longer or unlike another. */
export function png({ width = 256, height = 128, tail = '' as string | Buffer } = {}): Buffer {
  const bytes = Buffer.concat([STRIPES, Buffer.from(tail)]);
  bytes.writeUInt32BE(width, 16);
  bytes.writeUInt32BE(height, 20);
  return bytes;
}
