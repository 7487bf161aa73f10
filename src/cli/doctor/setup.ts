import { startChecks, type Diagnosis } from '../../base/diagnosis.ts';
import { count } from '../../base/text.ts';
import { loadLocalSettings } from '../inputs.ts';
import { interruption, printable, progress, redactor, type Result } from '../output.ts';
import { checkGroups } from './check-groups.ts';

type Check = { name: string } & Diagnosis;

const STATUS_WIDTH = 9;
const NAME_GAP = 2;

/** Checks everything that `serve` needs. The checks run at once, and each is shown whether or not the others pass. */
export async function checkSetUp(): Promise<Result> {
  const settings = await loadLocalSettings({ ignoreServer: false });
  const signal = interruption();
  progress('Checking the App, Docker, the database and the model');
  const started = checkGroups(settings, signal).flatMap((group) =>
    startChecks(group, (text) => redactor.text(text)),
  );
  const checks = await Promise.all(started.map(async ([name, finding]) => ({ name, ...(await finding) })));
  signal.throwIfAborted();

  const failures = checks.filter(({ status }) => status === 'failed').length;
  const message = failures > 0 ? `Not ready: ${count(failures, 'check')} failed.` : 'Ready.';
  const nameWidth = Math.max(...checks.map(({ name }) => name.length)) + NAME_GAP;
  return {
    exitCode: failures > 0 ? 1 : 0,
    json: { works: failures === 0, message, checks },
    output: `${checks.map((check) => describe(check, nameWidth)).join('\n')}\n\n${message}\n`,
  };
}

function describe(check: Check, nameWidth: number): string {
  const { name, status, message } = check;
  const text = 'remedy' in check ? `${message}\n→ ${check.remedy}` : message;
  const head = (status === 'failed' ? 'FAILED' : status).padEnd(STATUS_WIDTH) + name.padEnd(nameWidth);
  return head + printable(text).replaceAll('\n', `\n${' '.repeat(head.length)}`);
}
