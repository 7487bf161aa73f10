import { rm } from 'node:fs/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import { startApp } from '../app/app.ts';
import { messageOf } from '../base/errors.ts';
import { makeTempDirectory } from '../base/leftovers.ts';
import { paragraphs } from '../base/text.ts';
import { createLogger } from '../config/logger.ts';
import type { Settings } from '../config/settings.ts';
import { startDemoGitHub, type DemoGitHub } from '../demo/github/demo-github.ts';
import { startReplayServer } from '../demo/replay-server.ts';
import { readSample, type Sample } from '../demo/sample.ts';
import { unpack } from '../events/packed-text.ts';
import type { Round } from '../events/round-state.ts';
import { foldRun } from '../events/run-state.ts';
import { createModel } from '../model/create-model.ts';
import type { Resources } from '../round/context.ts';
import { EngineUnavailableError, ImageError } from '../sandbox/sandbox.ts';
import type { Store } from '../store/store.ts';
import { loadLocalSettings } from './inputs.ts';
import { interruption, progress, redactor, type Result, warn } from './output.ts';
import { resourcesFrom, type SandboxKind } from './resources.ts';

const DEMO_TIMEOUT_MS = 3_600_000;
const POLL_MS = 60;

/** The real App, queue, git, sandbox and verifier, against a GitHub stand-in on this machine. */
export async function demoCommand(flags: { sandbox?: SandboxKind; replay?: boolean }): Promise<Result> {
  const given = await loadLocalSettings();
  const signal = interruption();
  const sample = await readSample();
  const cleanUps: (() => Promise<unknown>)[] = [];
  try {
    const dataDir = await makeTempDirectory('demo');
    cleanUps.push(() => rm(dataDir, { recursive: true, force: true }));
    const github = await startDemoGitHub(sample, progress);
    cleanUps.push(() => github.close());

    // The demo is the first thing that a newcomer runs, so it must not spend a key that was set for another program.
    let model = flags.replay || given.model?.isImplied ? undefined : given.model;
    const replayed = !model;
    if (!model) {
      const server = await startReplayServer([...sample.transcript, ...sample.review]);
      cleanUps.push(() => server.close());
      model = {
        name: 'replay',
        api: 'responses',
        baseUrl: server.url,
        price: { input: 0, cachedInput: 0, output: 0 },
      };
    }
    const settings = demoSettings(given, github, dataDir);
    const sandbox = flags.sandbox ?? (await chooseSandbox(settings, signal));
    const resources = resourcesFrom(settings, sandbox, createModel(model, { onWarning: warn }));
    cleanUps.push(() => removeSnapshots(resources));
    progress(
      `Model: ${replayed ? 'replaying a model-written transcript, as no model is in use' : `${model.name}, as configured`}`,
    );
    if (!flags.replay && given.model?.isImplied)
      progress(`To use ${given.model.name} in the demo, at your cost, set FIXWRIGHT_MODEL_API=messages.`);
    progress(
      `Sandbox: ${sandbox === 'docker' ? 'Docker' : 'host (a temporary directory, with no isolation)'}`,
    );
    progress('GitHub: a local stand-in\n');

    const logger = createLogger({ level: 'info', redactor, destination: { write: showLogLine } });
    const app = await startApp({
      settings,
      role: 'all',
      resources,
      logger,
      redactor,
      paced: false,
      retrySeconds: 0,
    });
    cleanUps.push(() => app.close());
    github.sendWebhooksTo(`${app.url}${settings.server.webhookPath}`);
    const roundOf = (issue: number) => waitForRound(app.store, github.repositoryId, issue, signal);
    return await play(github, sample, roundOf, { sandbox, replayed, model: model.name });
  } finally {
    for (const cleanUp of cleanUps.toReversed())
      await cleanUp().catch((error: unknown) => progress(messageOf(error)));
  }
}

/** The issue's first round, once it has ended. */
async function waitForRound(
  store: Store,
  repositoryId: number,
  issue: number,
  signal: AbortSignal,
): Promise<Round> {
  const deadlineMs = performance.now() + DEMO_TIMEOUT_MS;
  while (performance.now() < deadlineMs) {
    signal.throwIfAborted();
    const runId = await store.findRun(String(repositoryId), issue);
    const round = runId && foldRun(await store.readEvents(runId)).rounds.find(({ ended }) => ended);
    if (round) return round;
    await sleep(POLL_MS);
  }
  throw new Error(`The round did not end within ${DEMO_TIMEOUT_MS / 60_000} minutes.`);
}

async function play(
  github: DemoGitHub,
  sample: Sample,
  endedRound: (issue: number) => Promise<Round>,
  facts: object,
): Promise<Result> {
  const issue = await github.openIssue(sample.issue);
  progress(`A maintainer adds the label "agent" to issue #${issue}: ${sample.issue.title}\n`);
  await github.label(issue, 'agent');
  const round = await endedRound(issue);

  const pull = github.firstPull();
  const comment = github.firstCommentByApp(issue)?.body ?? '';
  const submission = round.submissions.at(-1);
  const patch = submission ? unpack(submission.patch) : '';
  const shown = pull
    ? paragraphs(`Pull request #${pull.number}: ${pull.title}`, asShown(pull.body ?? ''), patch)
    : asShown(comment);
  return {
    exitCode: pull ? 0 : 1,
    json: {
      verdict: submission?.verification?.verdict ?? null,
      ...facts,
      steps: round.steps,
      patch,
      comment,
      pull: pull ? { number: pull.number, title: pull.title, body: pull.body } : null,
    },
    output: `\n${shown.trimEnd()}\n`,
  };
}

/** Roughly as GitHub shows it: markers hidden and the trace folded. */
function asShown(markdown: string): string {
  return markdown
    .replace(/<details>\n<summary>(.*)<\/summary>[^]*<\/details>/, '▸ $1')
    .replace(/<!--.*?-->|<\/?sub>/g, '')
    .trim();
}

function showLogLine(line: string): void {
  const { msg, name } = JSON.parse(line) as { msg?: string; name?: string };
  if (msg && name !== 'octokit' && !msg.startsWith('Queued')) progress(msg);
}

/** Only the model and the engine are the user's; everything else is the demo's own, and is thrown away. */
function demoSettings(given: Settings, { app, url, apiUrl }: DemoGitHub, dataDir: string): Settings {
  return {
    ...given,
    app,
    github: { apiUrl, webUrl: url, allowedOwners: [] },
    server: { host: '127.0.0.1', port: 0, webhookPath: '/api/github/webhooks' },
    docker: { ...given.docker, instance: `demo-${process.pid}` },
    store: { dataDir },
    dataDir,
    setupSecrets: { env: {}, files: {} },
  };
}

async function chooseSandbox(settings: Settings, signal: AbortSignal): Promise<SandboxKind> {
  try {
    const provider = await resourcesFrom(settings, 'docker').sandboxes();
    await provider.ensureImage({}, { signal, onProgress: progress });
    return 'docker';
  } catch (error) {
    if (!(error instanceof EngineUnavailableError || error instanceof ImageError)) throw error;
    progress(`Not using Docker: ${error.message}`);
    return 'host';
  }
}

async function removeSnapshots({ sandboxes }: Resources): Promise<void> {
  const { snapshots } = await sandboxes();
  for (const { name } of (await snapshots?.list()) ?? []) await snapshots?.remove(name);
}
