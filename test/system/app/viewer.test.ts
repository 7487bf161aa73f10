import { held, useApp } from '../../support/app.ts';
import { QUICK } from '../../support/replies.ts';

const PUBLIC_URL = 'https://fixwright.test/behind/a/proxy';
const headers = { authorization: 'Bearer admin-token-0123456789' };
const app = useApp({
  embedded: true,
  env: { FIXWRIGHT_PUBLIC_URL: PUBLIC_URL, FIXWRIGHT_ADMIN_TOKEN: 'admin-token-0123456789' },
});

test('the comment and the pull request link to the run, which the operator stops and retries', async () => {
  const repository = await app.repository();
  const { answer, arrived, release } = held(QUICK);
  app.script(answer);
  await repository.label(1, 'agent');
  await arrived;
  const progress = await app.github.waitFor(() => repository.botComments(1)[0]?.body);
  const link = /\[Watch the run\]\((.+\?key=[\da-f]{32})\)/.exec(progress)?.[1] ?? '';
  expect(link).toContain(`${PUBLIC_URL}/runs/`);
  const local = link.replace(PUBLIC_URL, app.running.url!);
  const read = async (path: string) => (await fetch(app.running.url + path, { headers })).text();
  const send = async (body: string) =>
    (await fetch(local, { method: 'POST', headers, body, redirect: 'manual' })).status;
  expect(await (await fetch(local)).text()).toContain('data-state="working"');

  expect(await send('do=stop')).toBe(303);
  await app.settle();
  release();
  expect(repository.botComments(1)[0]?.body).toContain("The App's operator asked me to stop");
  expect(await read('/runs?state=cancelled')).toContain(new URL(local).pathname.slice(1));

  app.script(QUICK);
  expect(await send('do=retry')).toBe(303);
  await app.settle();
  expect(repository.pulls().map(({ body }) => body)).toEqual([
    expect.stringContaining(`[View the run](${link})`),
  ]);
  expect(await send('do=stop')).toBe(409);
  expect(await read('/metrics')).toContain('fixwright_runs{state="open",model="gpt-5.4"} 1');
  expect(await read('/runs/dashboard?days=90')).toMatch(/PR open: <a [^>]+>1</);
});
