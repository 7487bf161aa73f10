import { findTroubles } from '../../../src/agent/trouble.ts';
import { eventsOf } from '../../../src/events/run-event.ts';
import { traceBlocks } from '../../../src/render/trace.ts';
import type { SeenRequest } from '../../support/model/server.ts';
import { bash, call, create, edit, step, submit } from '../../support/replies.ts';
import { GIVE_UP, solveWith } from '../../support/solve.ts';

const config = 'test: "true"\nreview: false';
const play = (script: Parameters<typeof solveWith>[0], files = {}) => solveWith(script, { config, files });
const correctionsOf = ({ round }: Awaited<ReturnType<typeof play>>) =>
  eventsOf(round.events, 'loop.corrected');
const heard = ({ messages }: SeenRequest) => messages.at(-1)?.text ?? '';

test('a roll-back undoes changes of every kind, and the log follows', async () => {
  const state = bash(
    'cat a.txt b.txt; ls -d gone.txt blob.bin ~/kept 2>/dev/null | wc -l; test -x a.txt || echo plain',
  );
  const damage = step(
    bash(String.raw`rm -f gone.txt; printf '\0' > blob.bin; chmod +x a.txt; echo new > b.txt`),
  );
  const { results, patch, round } = await play(
    [
      step(edit('a.txt', 'one', 'two'), bash('touch ~/kept')),
      ...Array<typeof damage>(5).fill(damage),
      step(state, submit()),
    ],
    { 'a.txt': 'one\n', 'b.txt': 'b\n', 'gone.txt': 'here\n' },
  );
  expect(eventsOf(round.events, 'loop.corrected').at(-1)?.text).toContain(
    'Restored: a.txt, b.txt, blob.bin, gone.txt.',
  );
  expect(results.at(-2)).toMatch(/^two\nb\n\s*2\nplain$/);
  expect(patch?.match(/^diff --git \S+/gm)).toEqual(['diff --git a/a.txt']);
});

describe('a loop that goes nowhere is asked to reflect, rolled back, then stopped with a diagnosis', () => {
  test.each([1, 3])('on a cycle of %i steps', async (length) => {
    let steps = 0;
    const played = await play((request) => ({
      text: heard(request).includes('two other explanations') ? 'The cache may be stale.' : '',
      ...step(bash(`echo ${steps++ % length} passed in 0.$RANDOM s`)),
    }));
    expect(correctionsOf(played).map(({ remedy }) => remedy)).toEqual(['reflect', 'roll-back']);
    expect(played.outcome).toMatchObject({
      cause: 'stuck',
      reason: expect.stringMatching(/repeated `bash echo \d[^]*The cache may be stale/),
    });
    expect(played.round.steps).toBeLessThanOrEqual(7 * length);
  });

  test('on edits that undo each other, keeping the work from before', async () => {
    let steps = 0;
    const played = await play((request) => {
      steps += 1;
      if (steps === 1) return step(create('good.txt', 'good\n'));
      if (heard(request).includes('will be stopped')) return step(bash('cat good.txt flip.txt'));
      return step(bash(`echo ${steps % 2} > flip.txt # ${steps}`));
    });
    expect(correctionsOf(played).map(({ text }) => text)).toEqual([
      expect.stringContaining('back and forth'),
      expect.stringContaining('will be stopped'),
    ]);
    // Back at the first of the two states.
    expect(played.results).toContain('good\n0');
    expect(played.outcome).toMatchObject({ cause: 'stuck' });
  });

  test('on a run of different errors', async () => {
    let steps = 0;
    const played = await play(() =>
      step(steps++ % 2 ? edit('README.md', `absent ${steps}`, '') : bash(`exit ${steps}`)),
    );
    expect(correctionsOf(played)).toHaveLength(2);
    expect(played.outcome).toMatchObject({
      reason: expect.stringContaining('nothing but errors for 16 steps'),
    });
  });
});

test('neither the same test after each new edit, nor taking probes out again, nor waiting on a build is being stuck', async () => {
  const tries = Array.from({ length: 7 }, (_, index) => [
    step(bash(`echo ${index} > try.txt; false`)),
    step(bash('false')),
  ]);
  const polls = Array.from({ length: 10 }, () => step(bash('sleep 0.01; test -f built')));
  const probes = Array.from({ length: 5 }, (_, index) => [
    step(bash(`echo ${index} > probe.txt`)),
    step(bash('rm probe.txt')),
  ]);
  const played = await play([...tries.flat(), ...probes.flat(), ...polls, GIVE_UP]);
  expect([played.outcome, correctionsOf(played)]).toEqual([
    expect.objectContaining({ cause: 'gave-up' }),
    [],
  ]);
});

test('a long run stays in the window, keeps what matters, and can recall the rest', async () => {
  const contextTokens = 16_000;
  const looks = Array.from({ length: 40 }, (_, index) => step(bash(`seq -f 'look-${index}-%g' 400`)));
  const { requests, results, round } = await solveWith(
    [
      step(call('plan', { steps: [{ text: 'Count the cents' }] }), create('kept.txt', 'my edit\n')),
      ...Array.from({ length: 3 }, () => step(bash('echo rounded up'))),
      { text: 'Rounding up is not the cause.', ...step(bash('echo rounded down')) },
      ...looks,
      step(...looks.slice(0, 20).flatMap(({ calls }) => calls.map(() => bash("seq -f 'wide-%g' 900")))),
      step(call('recall', { step: 6 })),
      GIVE_UP,
    ],
    { config, model: { contextTokens } },
  );
  const replies = eventsOf(round.events, 'model.replied');
  expect(Math.max(...replies.map(({ reply }) => reply.usage.inputTokens))).toBeLessThan(contextTokens);

  const histories = requests.map(({ messages }) => JSON.stringify(messages).slice(0, -1));
  const breaks = histories.filter((history, index) => !history.startsWith(histories[index - 1] ?? ''));
  expect(breaks.length).toBeLessThanOrEqual(eventsOf(round.events, 'context.compacted').length);
  expect(breaks.length).toBeGreaterThan(1);
  expect(breaks.length).toBeLessThan(looks.length / 3);
  for (const kept of ['loses a cent', 'Count the cents', '+my edit', 'Rounding up is not the cause'])
    expect(breaks.at(-1)).toContain(kept);

  expect([requests[0], requests.at(-1)].map((request) => request?.actions.includes('recall'))).toEqual([
    false,
    true,
  ]);
  expect(breaks.at(-1)).not.toContain('look-0-200');
  expect(results.at(-2)).toContain('look-0-200');
  expect(traceBlocks(round).join('\n')).toContain('look-1-200');
});

test('a long wait clears what came before it, wherever it stands in the cycle', () => {
  const polling = (sleptMs: number) =>
    Array.from({ length: 30 }, (_, index) => ({
      replied: {
        seq: index,
        reply: { calls: [{ name: 'bash', arguments: index % 2 ? 'cat log' : 'sleep' }] },
      },
      results: [{ status: 'done', output: 'Building', durationMs: index % 2 ? 1 : sleptMs }],
    }));
  const isTrouble = (sleptMs: number) =>
    findTroubles(polling(sleptMs)).some(({ steps, patience }) => steps.length >= patience.first);
  expect([isTrouble(5000), isTrouble(10)]).toEqual([false, true]);
});
