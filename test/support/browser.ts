import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

const executablePath = (process.env.PATH ?? '')
  .split(delimiter)
  .flatMap((directory) => ['chromium', 'chromium-browser'].map((name) => join(directory, name)))
  .find((path) => existsSync(path));

/** `describe`, skipped loudly where Chromium is not installed. In CI that is a failure. */
export function describeWithChromium(name: string, body: () => void) {
  if (executablePath) return describe(name, body);
  const message = 'Chromium is not installed (no chromium on PATH)';
  if (process.env.CI === 'true') {
    return test(name, () => {
      throw new Error(message);
    });
  }
  process.stderr.write(`\nSKIPPED "${name}": ${message}.\n`);
  describe.skip(name, body);
}

export async function startChromium(flags: readonly string[] = []) {
  const { chromium } = await import('playwright-core');
  const args = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'].map(
    (name) => `--disable-${name}`,
  );
  return chromium.launch({ executablePath, args: [...args, ...flags] });
}
