// How long a maintainer waits from the model's `submit` to the pull request, on a suite that fits its limit.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseRepoConfig } from '../../src/config/repo-config.ts';
import type { ConfigKeys } from '../../src/evaluate/tasks/environments.ts';
import { openLocalRepository } from '../../src/git/local-repository.ts';
import type { GitHubStandIn, RepositoryDriver } from '../../test/support/github/stand-in.ts';
import { startModelServer, type ModelServer } from '../../test/support/model/server.ts';
import { ratioFigure, type Figure } from '../figures.ts';
import { say } from '../run-benchmark.ts';
import { withStage } from '../stage.ts';
import { timePassingRunMs } from './bare-run.ts';
import { cargoProject } from './cargo-project.ts';
import { commitFiles, type Files, type MadeUpProject } from './made-up-project.ts';
import { pytestProject } from './pytest-project.ts';
import { processorLimit, withRig, type Rig } from './rig.ts';

export const PROJECTS = { pytest: pytestProject, cargo: cargoProject };

/** The most that a round may take, in bare runs on one core, by the number of cores that it has. */
const TARGETS = new Map([
  [1, 1.2],
  [2, 0.8],
]);
/** Every reply takes this long, which is quick for a real model. The work of other roles can hide only behind that. */
const REPLY_MS = 3000;
const ROUND_TIMEOUT_MS = 20 * 60_000;

interface ScriptedModel extends ModelServer {
  submittedAtMs(): number;
}

export async function measureRounds(
  name: keyof typeof PROJECTS,
  { keys, samples, signal }: { keys: ConfigKeys; samples: number; signal: AbortSignal },
): Promise<Figure[]> {
  const project = PROJECTS[name]();
  const settings = JSON.stringify({ ...keys, test: project.command });
  const files = { ...project.base, '.github/fixwright.yml': settings };

  async function measure(rig: Rig): Promise<Figure[]> {
    const local = await openLocalRepository(await commitFiles(join(rig.scratch, 'shop'), files));
    try {
      const environment = await rig.prepare(local, local.head, parseRepoConfig(settings, 'the settings'));
      const bareMs: number[] = [];
      const rounds = await timeRounds(project, files, samples, signal, async () => {
        bareMs.push(await timePassingRunMs(environment, local.head, signal));
        say(`${name}, the bare suite: ${Math.round(bareMs.at(-1) ?? 0)} ms`);
      });
      return [...rounds].map(([cores, samplesMs]) =>
        ratioFigure(`Submit to pull request, ${name}, ${cores === 1 ? 'one core' : 'two cores'}`, samplesMs, {
          name: 'the bare suite on one core',
          samplesMs: bareMs,
          target: TARGETS.get(cores),
        }),
      );
    } finally {
      await local.close();
    }
  }
  return withRig(signal, measure, processorLimit(1));
}

/** The times by the number of cores. `between` runs before each round on one core, so that both meet the same machine. */
function timeRounds(
  project: MadeUpProject,
  files: Files,
  samples: number,
  signal: AbortSignal,
  between: () => Promise<void>,
): Promise<Map<number, number[]>> {
  return withStage({ startModel: () => startScriptedModel(project) }, async (stage) => {
    const { github, model, env } = stage;
    const repository = github.createRepository({ files });
    const times = new Map<number, number[]>();
    for (const cores of [...TARGETS.keys()].toReversed()) {
      Object.assign(env, processorLimit(cores));
      const app = await stage.serve();
      const time = (): Promise<number> =>
        timeRound(github, repository, model, signal).catch((cause: Error) => {
          throw new Error(`${cause.message}\n\n${app.lastLines()}`, { cause });
        });
      if (times.size === 0) say(`A first round, which also tests the base: ${Math.round(await time())} ms`);
      const samplesMs: number[] = [];
      while (samplesMs.length < samples) {
        if (cores === 1) await between();
        const beforeMs = timeFixedWork();
        samplesMs.push(await time());
        const speed = `fixed work took ${beforeMs} ms before it and ${timeFixedWork()} ms after`;
        say(`A round with ${cores} of the cores: ${Math.round(samplesMs.at(-1) ?? 0)} ms (${speed})`);
      }
      times.set(cores, samplesMs);
      await app.close();
    }
    return times;
  });
}

/**
 * The tests take the same time on any machine, but compiling and starting sandboxes do not. So the ratio rises where
 * a virtual machine's host is busy, which the load average does not show and this does.
 */
function timeFixedWork(): number {
  const text = JSON.stringify(Array.from({ length: 1000 }, (_, index) => ({ index, name: `${index}` })));
  const startedMs = performance.now();
  for (let pass = 0; pass < 500; pass += 1) JSON.parse(text);
  return Math.round(performance.now() - startedMs);
}

async function timeRound(
  github: GitHubStandIn,
  repository: RepositoryDriver,
  model: ScriptedModel,
  signal: AbortSignal,
): Promise<number> {
  const opened = repository.pulls().length;
  model.requests.length = 0;
  const { issue } = await repository.openIssue({
    title: 'A fee or a discounted price can be negative',
    body: '`fee(-100)` and `discounted(1, 2)` should both be 0.',
  });
  await repository.label(issue.number, 'agent');
  const pull = await github.waitFor(
    () => {
      signal.throwIfAborted();
      return repository.pulls()[opened];
    },
    { timeoutMs: ROUND_TIMEOUT_MS },
  );
  const waitedMs = performance.now() - model.submittedAtMs();

  // A round that skipped part of its work would be quick for the wrong reason.
  const body = pull.body ?? '';
  const lacking = [
    !body.includes('Proven: 1 test fails before') && 'its proof',
    pull.draft && 'a clear review',
    !model.requests.some(({ actions }) => actions.includes('hand_in')) && 'the test designer',
    !model.requests.some(({ actions }) => actions.includes('report')) && 'the critic',
  ].find(Boolean);
  if (lacking) throw new Error(`The pull request lacks ${lacking}.\n\n${body}`);
  // The round's last writes to GitHub must not fall into the next sample.
  await sleep(REPLY_MS, undefined, { signal });
  return waitedMs;
}

/**
 * Plays each role, told by its actions: the designer and the critic in one reply each, and the programmer in two. As its instructions ask,
 * it submits in the reply that edits, so the harness gets no head start.
 */
async function startScriptedModel({ fix, independentTests }: MadeUpProject): Promise<ScriptedModel> {
  const write = (files: Files): { name: string; args: object }[] =>
    Object.entries(files).map(([path, content]) => ({ name: 'create', args: { path, content } }));
  const programmer = [
    Object.keys(fix).map((path) => ({ name: 'view', args: { path } })),
    [
      ...write(fix),
      { name: 'submit', args: { summary: 'Neither a fee nor a discounted price is below zero now.' } },
    ],
  ];
  let submittedAtMs = 0;
  const server = await startModelServer(async ({ actions, messages }) => {
    await sleep(REPLY_MS);
    if (actions.includes('report')) return { calls: [{ name: 'report', args: { findings: [] } }] };
    if (actions.includes('hand_in'))
      return { calls: [...write(independentTests), { name: 'hand_in', args: {} }] };
    const calls = programmer[messages.filter(({ role }) => role === 'assistant').length];
    if (!calls) return { calls: [{ name: 'give_up', args: { reason: messages.at(-1)?.text } }] };
    submittedAtMs = performance.now();
    return { calls };
  });
  return { ...server, submittedAtMs: () => submittedAtMs };
}
