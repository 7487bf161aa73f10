import { existsSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { useApp } from '../../support/app.ts';
import { call, step } from '../../support/replies.ts';
import { tempDirectory } from '../../support/temp.ts';

const app = useApp({ suite: 'shell', env: { FIXWRIGHT_LEARN_WHEN_IDLE: 'true' } });

const ANSWER = step(call('reply', { message: 'It is meant to be so.' }));
const logged = (words: string) => app.logLines.filter((line) => line.includes(words));

test('a push is learned where a run has been, without the model, and gives way to a run', async () => {
  const [unused, used] = [await app.repository(), await app.repository()];
  await app.label(used, ANSWER);
  const records = join(app.dataDir, 'suite-records');
  rmSync(records, { recursive: true, force: true });

  // The pushed suite waits for as long as the file `hold` exists.
  const folder = tempDirectory();
  const [hold, started] = [join(folder, 'hold'), join(folder, 'started')];
  writeFileSync(hold, '');
  const suite = `touch ${started}\nwhile test -e ${hold}; do sleep 0.1; done\necho 1..1\necho 'ok - waits'\n`;
  await unused.push('main', { 'notes.md': 'new\n' });
  await used.push('main', { 'test/run.sh': suite });
  await app.github.waitFor(() => existsSync(started), { timeoutMs: 60_000 });

  app.script(ANSWER);
  await used.comment(1, '/agent Is it?');
  await app.settle();
  expect(app.model.requests).toHaveLength(1);
  expect(logged('Learned the tests')).toEqual([]);

  app.script();
  rmSync(hold);
  await app.github.waitFor(() => logged('Learned the tests').length > 0, { timeoutMs: 60_000 });
  expect(logged('while idle')).toEqual(Array(2).fill(expect.stringContaining(used.name)));
  expect(readdirSync(records)).toHaveLength(1);
  expect(app.model.requests).toEqual([]);
});
