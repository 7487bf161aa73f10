// Bun shares package.json with Node, so node.ts plans its projects with these. Its reporter is in assets/reporters/bun.
import type { Folder } from '../folder.ts';
import type { Reporter } from '../plan.ts';
import { parseBunTest } from './report.ts';

const SAMPLED_TESTS = 5;

export const INSTALL_BUN = 'command -v bun || npm install --global --prefix ~/.local bun@1';

export const bunReporter: Reporter = { parsers: { bun: parseBunTest } };

export function runsBun(command: string): boolean {
  return /(^|[\s;&|(])bunx? /.test(command);
}

/** Whether these test files are written for Bun's own runner. */
export async function testsNeedBun(folder: Folder, tests: readonly string[]): Promise<boolean> {
  if (tests.length > 0 && /^\[test\]/m.test(await folder.text('bunfig.toml'))) return true;
  const texts = await Promise.all(tests.slice(0, SAMPLED_TESTS).map((file) => folder.text(file)));
  return texts.some((text) => /['"]bun:test['"]/.test(text));
}
