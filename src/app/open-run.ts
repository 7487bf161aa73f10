// Wires one run to GitHub, the mirror, the database and the operator's gate.
import type { Logger } from 'pino';
import type { Redactor } from '../base/redact.ts';
import { hideAllPaths, hideServerFolders } from '../base/server-paths.ts';
import type { DailyCaps } from '../config/part-settings.ts';
import { isOnOthersBranch } from '../events/adoption.ts';
import type { Journal } from '../events/journal.ts';
import { LOG_FORMAT } from '../events/run-event.ts';
import { commitsOf } from '../events/run-state.ts';
import { openMirror, type Mirror } from '../git/mirror.ts';
import { mirroredSubmodules, type SubmoduleSource } from '../git/submodules.ts';
import type { AppClient } from '../github/client/client.ts';
import { queuedRequestSchema, type Origin, type QueuedRequest } from '../github/intake/inbox.ts';
import { Comments, waitingKey } from '../github/publish/comments.ts';
import { githubForge } from '../github/publish/github-forge.ts';
import { referenceReader } from '../github/references/reader.ts';
import { narrate } from '../render/narrate.ts';
import type { Gate, Resources, RunContext } from '../round/context.ts';
import { Inbox } from '../run/inbox.ts';
import { leavingOutagesToTheQueue } from '../run/outages.ts';
import type { Lease, Store } from '../store/store.ts';
import { runLink } from '../web/viewer.ts';
import type { Disks } from './disks.ts';

/** What one worker process has for all its runs. */
export interface Worker {
  client: AppClient;
  store: Store;
  resources: Resources;
  logger: Logger;
  redactor: Redactor;
  /** The operator's tokens by host, for private submodules. */
  gitCredentials: Record<string, string>;
  publicUrl?: string;
  dailyCaps: DailyCaps;
  disks: Disks;
}

/** Makes the context in which a run is advanced, and starts the run's log if it is new. */
export async function openRun(
  worker: Worker,
  { lease, journal, origin, gate }: { lease: Lease; journal: Journal; origin: Origin; gate: Gate },
): Promise<{ context: RunContext; comments: Comments }> {
  const { client, store, resources, redactor, disks, publicUrl } = worker;
  const { dataDir, model } = resources;
  const { runId, signal, assertHeld } = lease;
  const repository = `${origin.owner}/${origin.name}`;
  const logger = worker.logger.child({ run: runId, repository });
  journal.subscribe((event) => {
    for (const line of narrate(event)) logger.info(line);
    if (!journal.run.rounds.at(-1)?.outage) disks.note(runId);
  });
  if (lease.log.events.length === 0)
    await journal.append({ type: 'run.started', format: LOG_FORMAT, repository });

  const [api, app, { mirror, submodules }] = await Promise.all([
    client.repository(origin, signal, assertHeld),
    client.identity(),
    openRepository(worker, origin),
  ]);
  const forge = githubForge({
    runId,
    journal,
    origin,
    api,
    app,
    mirror,
    submodules,
    logger,
    signal,
    redact: (text) => hideServerFolders(redactor.text(text), dataDir),
    indexPulls: () => indexPulls(store, runId, journal),
    viewUrl: publicUrl && (await runLink(store, publicUrl, runId)),
    assertHeld,
  });
  const readReferences = referenceReader({
    webUrl: new URL(origin.cloneUrl).origin,
    repo: api.repo,
    connect: (reading) => client.confinedRepository(origin, reading),
    isConfined: true,
    onError: (err, name) => logger.warn({ err }, `Could not fetch ${name}`),
  });

  // On a full disk, a fetch or a reply would use up the little room that the database has left.
  const ifRoom =
    <Result>(work: () => Promise<Result>) =>
    async (): Promise<Result> => {
      disks.requireRoom();
      return work();
    };
  const context: RunContext = {
    resources: { ...resources, model: model && leavingOutagesToTheQueue(model) },
    journal,
    inbox: new Inbox(journal, (after) => readRequests(lease, after)),
    forge: { ...forge, readReferences, fetchRepoState: ifRoom(() => forge.fetchRepoState()) },
    memory: { store: store.memory(String(origin.repositoryId)), mirror, defaultBranch: origin.defaultBranch },
    gate: { ...gate, beforeReply: ifRoom(gate.beforeReply) },
    signal,
    attempt: lease.followsLast ? 'hopeless' : lease.isLast ? 'last' : 'early',
    waitsOutOutages: true,
    hidePaths: (message) => hideAllPaths(message, dataDir),
    onProgress: (line) => logger.info(line),
  };
  return { context, comments: new Comments(api, logger, waitingKey(runId)) };
}

/** The repository's mirror, and the source of its submodules. */
export async function openRepository(
  worker: Worker,
  origin: Origin,
): Promise<{ mirror: Mirror; submodules: SubmoduleSource }> {
  const remote = {
    dataDir: worker.resources.dataDir,
    key: `${new URL(origin.cloneUrl).host}/${origin.repositoryId}`,
    url: origin.cloneUrl,
  };
  const credentials = (): Promise<string> =>
    worker.client.cloneToken(origin.installationId, { repository_ids: [origin.repositoryId] });
  return {
    mirror: await openMirror({ ...remote, credentials }),
    submodules: mirroredSubmodules({ ...remote, credentials: (url) => submoduleToken(worker, origin, url) }),
  };
}

export async function readRequests(
  lease: Lease,
  after: number,
): Promise<(QueuedRequest & { position: number })[]> {
  const items = await lease.inbox(after);
  return items.map(({ position, body }) => ({ position, ...queuedRequestSchema.parse(body) }));
}

/** Records the run's pull requests in the database, so that deliveries about them find the run. */
export async function indexPulls(store: Store, runId: string, { run }: Journal): Promise<void> {
  const closed = run.closedPulls.at(-1);
  // Someone else's pull request is found by its run's own number. Linked, it would be looked at after every push to its base.
  if (closed && closed.number !== run.adopted?.number)
    await store.linkPull(runId, { number: closed.number, isOpen: false });
  if (run.pull && !isOnOthersBranch(run))
    await store.linkPull(runId, {
      number: run.pull.number,
      isOpen: true,
      head: commitsOf(run).at(-1)?.commit,
    });
}

/**
 * The operator's token for that host, else the App's for a repository of the same owner. A public repository
 * gets no App token: its traces would show a private submodule to everyone.
 */
async function submoduleToken(
  { client, gitCredentials }: Worker,
  origin: Origin,
  url: string,
): Promise<string | undefined> {
  const { host, origin: server, pathname } = new URL(url);
  const [owner, name] = pathname
    .replace(/\.git$/, '')
    .split('/')
    .slice(-2);
  if (gitCredentials[host]) return gitCredentials[host];
  const isSibling =
    server === new URL(origin.cloneUrl).origin && owner?.toLowerCase() === origin.owner.toLowerCase();
  if (!origin.isPrivate || !isSibling || !name) return undefined;
  // Outside the installation there is no token to be had, and a public submodule needs none.
  return client.cloneToken(origin.installationId, { repositories: [name] }).catch(() => undefined);
}
