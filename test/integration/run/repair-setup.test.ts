import { join } from 'node:path';
import { eventsOf } from '../../../src/events/run-event.ts';
import { renderOutcome } from '../../../src/render/round-comment.ts';
import { createHostProvider } from '../../../src/sandbox/host-provider.ts';
import { ImageError, type SandboxProvider } from '../../../src/sandbox/sandbox.ts';
import { createRepository } from '../../support/git.ts';
import type { ScriptedReply } from '../../support/model/server.ts';
import { runOf } from '../../support/logs.ts';
import { bash, call, sample, SOLUTION, step } from '../../support/replies.ts';
import { GIVE_UP, solveWith } from '../../support/solve.ts';
import { tempDirectory } from '../../support/temp.ts';

// Its one dependency is a file that is not there, so the detected install fails without any network.
const BROKEN = {
  ...sample.files,
  'package.json': JSON.stringify({
    type: 'module',
    scripts: { test: 'node --test' },
    dependencies: { gone: 'file:gone.tgz' },
  }),
};
const SECRET = 'registry-token-0123456789';
const propose = (setup: string, test = 'node --test') => step(call('propose', { setup, test }));

test('a failed setup is repaired without the issue or the secrets, and the recipe is kept for later runs', async () => {
  const options = {
    directory: createRepository(BROKEN),
    config: '',
    review: true,
    dataDir: tempDirectory(),
    setupSecrets: { env: { TOKEN: SECRET }, files: {} },
  };
  const working = propose('test -z "$TOKEN"');
  const first = await solveWith(
    [step(bash('env')), propose('exit 9'), propose('', 'no-such-runner'), working, SOLUTION],
    options,
  );

  const repairing = JSON.stringify(first.requests.slice(0, 4).map(({ body }) => body));
  expect(repairing).toContain('gone.tgz');
  expect(repairing).not.toMatch(new RegExp(`loses a cent|${SECRET}`));
  expect(first.results.slice(1, 4)).toEqual([
    expect.stringContaining('$ exit 9'),
    expect.stringContaining('command not found'),
    'It works, and has been adopted.',
  ]);
  expect(first.requests[4]!.messages).toHaveLength(1);
  expect(first.round.repair).toMatchObject(working.calls[0]!.args as object);
  expect(first.verification).toMatchObject({ verdict: 'proven', command: 'node --test' });

  const later = await solveWith([GIVE_UP], options);
  expect(later.requests[0]!.messages[0]!.text).toContain('loses a cent');
});

/** Plays the replies, is interrupted at the next request, and then plays the rest from the same log. */
async function resumed(
  before: ScriptedReply[],
  after: ScriptedReply[],
  given: Parameters<typeof solveWith>[1],
) {
  const options = { ...given, trace: join(tempDirectory(), 'trace.jsonl') };
  const stop = new AbortController();
  const interrupt = () => new Promise<never>(() => stop.abort(new Error('Interrupted')));
  await expect(solveWith([...before, interrupt], { ...options, signal: stop.signal })).rejects.toThrow(
    'Interrupted',
  );
  return solveWith(after, options);
}

test('a repair that is interrupted goes on with what it had found', async () => {
  const options = { directory: createRepository(BROKEN), config: '', review: true };
  const { requests, round } = await resumed([step(bash('echo found'))], [propose('true'), GIVE_UP], options);
  expect(requests[0]!.messages.slice(-2)).toMatchObject([
    { role: 'result', text: expect.stringContaining('found') },
    { role: 'user', text: expect.stringContaining('new sandbox') },
  ]);
  expect(round.repair).toMatchObject({ setup: 'true' });
});

test("setting up again after an interruption is not counted as the model's time", async () => {
  const options = { directory: createRepository(sample.files), config: 'setup: exit 0\ntest: node --test' };
  const { round } = await resumed([step(bash('true'))], [GIVE_UP], options);
  const resumes = round.events.filter(({ type }) => type === 'round.resumed');
  expect(resumes).toMatchObject([{}, { isWaiting: true, seq: resumes[0]!.seq + 1 }]);
});

test('the repair is bounded, and then the failing command and its output are shown', async () => {
  let tries = 0;
  const { outcome, requests } = await solveWith(() => propose(`exit ${++tries}`), {
    files: BROKEN,
    config: '',
    review: true,
  });
  expect(requests).toHaveLength(4);
  expect(outcome).toMatchObject({
    cause: 'setup',
    output: expect.stringMatching(/^\$ npm install[^]*gone\.tgz/),
  });
});

test.each(['review: false', 'setup: exit 1'])(
  'with %j there is no repair and no spending',
  async (config) => {
    const { outcome, requests } = await solveWith([], { files: BROKEN, config, review: true });
    expect([outcome, requests]).toEqual([expect.objectContaining({ cause: 'setup' }), []]);
  },
);

test('tests for which no command was detected get one', async () => {
  const files = {
    'package.json': null,
    'src/split.js': null,
    'test/split.test.js': null,
    'tests/check.sh': 'true\n',
  };
  const present = Object.fromEntries(
    Object.entries({ ...sample.files, ...files }).filter(([, content]) => content),
  );
  const { requests } = await solveWith([propose('', 'bash tests/check.sh'), GIVE_UP], {
    directory: createRepository(present),
    config: '',
    review: true,
  });
  expect(requests[1]!.messages[0]!.text).toContain('test: bash tests/check.sh');
});

/** Of its 40 tests, 18 need one variable and 20 another. It has nothing to install. */
const NEEDS_VARIABLES = {
  'package.json': JSON.stringify({ scripts: { test: 'node --test' } }),
  'shop.test.js': `for (let n = 0; n < 40; n++) require('node:test')('case ' + n, () => {
    const name = n < 20 ? 'SHOP_KEY' : 'SHOP_URL';
    if (n > 1 && !process.env[name]) throw new Error(name + ' is not set');
  });`,
};
const proposing = (keys: object) => step(call('propose', keys));
const DIAGNOSIS = step(call('give_up', { reason: 'The tests need a paid key.', needs: 'Supply one.' }));

function commentOf({ round, outcome }: Awaited<ReturnType<typeof solveWith>>): string {
  return renderOutcome(runOf(), round, outcome!);
}

test('a proposal that only partly works gets a second trial', async () => {
  const { requests, results, round } = await solveWith(
    [proposing({ env: ['SHOP_KEY=1'] }), proposing({ env: ['SHOP_KEY=1', 'SHOP_URL=2'] }), GIVE_UP],
    { directory: createRepository(NEEDS_VARIABLES), config: '', review: true },
  );
  expect(requests[0]!.messages[0]!.text).toContain('2 passed, 38 failed');
  expect(results.slice(0, 2)).toEqual([
    expect.stringMatching(/works only partly[^]*20 passed[^]*SHOP_URL is not set/),
    'It works, and has been adopted.',
  ]);
  expect(round.repair).toEqual({ packages: [], env: { SHOP_KEY: '1', SHOP_URL: '2' } });
});

test('the model is told of each image that could not be pulled, and its diagnosis leads the comment', async () => {
  const host = createHostProvider();
  const substitution = 'The image node:22 could not be pulled.';
  const provider: SandboxProvider = {
    kind: 'docker',
    open: (spec) => host.open(spec),
    sweep: () => host.sweep(),
    async ensureImage({ named }, watcher) {
      if (named) throw new ImageError(`The image ${named} is absent and could not be pulled.`);
      watcher.onProgress?.('Pulling node:22');
      return { ...(await host.ensureImage({}, watcher)), substitution };
    },
  };
  const solved = await solveWith([proposing({ image: 'node:99' }), DIAGNOSIS], {
    files: BROKEN,
    config: '',
    review: true,
    provider,
  });
  expect(solved.requests[0]!.messages[0]!.text).toContain(substitution);
  expect(solved.results[0]).toContain('node:99 is absent and could not be pulled');
  expect(eventsOf(solved.round.events, 'setup.progressed').map(({ stage }) => stage)).toEqual([
    'image',
    'setup',
  ]);
  expect(commentOf(solved)).toMatch(
    /^🛑 \S.*\*\* The tests need a paid key\.\n[^]*gone\.tgz[^]*Supply one\./,
  );
});

test('where some tests work, the round goes on after the model gives up, and the diagnosis still leads', async () => {
  const solved = await solveWith([DIAGNOSIS, GIVE_UP], {
    directory: createRepository(NEEDS_VARIABLES),
    config: '',
    review: true,
  });
  expect(commentOf(solved)).toMatch(/^🔧 .* The tests need a paid key\.\n[^]*The script is over/);
});
