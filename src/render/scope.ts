// The words for a verdict that only a part of the suite gave.
import { count } from '../base/text.ts';
import type { TestScope } from '../events/verification.ts';

/** Such as "412 of about 16,000 tests, with all that import the changed code directly". Older logs have only the files. */
export function describeScope(scope: TestScope): string {
  const { files, testsRun, testsLeftOut, filesLeftOut = 0, importers } = scope;
  if (testsRun === undefined) return count(files.length, 'related test file');
  const amount =
    testsLeftOut === undefined
      ? `${count(testsRun, 'test')} from ${files.length.toLocaleString('en-US')} of ${count(files.length + filesLeftOut, 'test file')}`
      : `${testsRun.toLocaleString('en-US')} of about ${count(roughTotal(testsRun, testsLeftOut), 'test')}`;
  if (!importers?.all) return amount;
  const { all, leftOut } = importers;
  if (leftOut === 0) return `${amount}, with all that import the changed code directly`;
  return all === 1
    ? `${amount}, without the one test file that imports the changed code directly`
    : `${amount}, without ${leftOut.toLocaleString('en-US')} of the ${count(all, 'test file')} that import the changed code directly`;
}

/** Two digits are all that an estimate has, unless those would hide that something was left out. */
function roughTotal(run: number, leftOut: number): number {
  const rounded = Number((run + leftOut).toPrecision(2));
  return rounded > run + leftOut / 2 ? rounded : run + leftOut;
}
