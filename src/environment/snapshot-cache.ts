import { createHash } from 'node:crypto';
import { KeyedLock } from '../base/serial-queue.ts';
import type { HeldObjects } from '../git/history-pack.ts';
import type { Sandbox, SandboxProvider, Snapshot } from '../sandbox/sandbox.ts';

export const DEFAULT_CACHE_BYTES = 20 * 1024 ** 3;

/** A project's setup may have failed for a passing reason, such as a registry's outage, so it gets another try. */
const BROKEN_SNAPSHOT_MS = 60 * 60_000;
/** A round that used a snapshot this recently may be between two sandboxes. */
const IN_USE_MS = 5 * 60_000;

const NAME_PREFIX = 'fixwright-environment:';
const LABELS = {
  commit: 'fixwright.commit',
  tree: 'fixwright.tree',
  hosts: 'fixwright.hosts',
  brokenProjects: 'fixwright.broken-projects',
};

/** What the trusted setup left behind. */
export interface Prepared {
  held: HeldObjects;
  hosts: string[];
  /** The names of the projects whose setup failed. */
  brokenProjects: string[];
}

export type Save = (
  sandbox: Sandbox,
  prepared: Prepared,
  moreLabels?: Record<string, string>,
) => Promise<void>;

export type Snapshots = NonNullable<SandboxProvider['snapshots']>;

const builds = new KeyedLock();
/** When each snapshot was last used. An image cannot record that, so after a restart its creation time counts. */
const lastUsedMs = new Map<string, number>();

export function snapshotName(key: unknown): string {
  return NAME_PREFIX + createHash('sha256').update(JSON.stringify(key)).digest('hex').slice(0, 32);
}

export function markSnapshotUsed(name: string): void {
  lastUsedMs.set(name, Date.now());
}

function isIdle(name: string): boolean {
  return Date.now() - (lastUsedMs.get(name) ?? 0) > IN_USE_MS;
}

export async function removeUnlessInUse(snapshots: Snapshots, name: string): Promise<void> {
  if (isIdle(name) && (await snapshots.remove(name))) lastUsedMs.delete(name);
}

/** The commit and the files that a snapshot's checkout holds. */
export function heldBy(snapshot: Snapshot): HeldObjects | undefined {
  return readLabels(snapshot)?.held;
}

/** Finds the snapshot or has `build` save it; a caller that comes meanwhile waits and finds it. */
export function ensureSnapshot(
  snapshots: Snapshots,
  options: { name: string; cacheBytes: number; signal?: AbortSignal },
  build: (save: Save) => Promise<Prepared>,
): Promise<Prepared & { warm: boolean }> {
  const { name, cacheBytes, signal } = options;
  return builds.run(name, signal, async () => {
    const wasIdle = isIdle(name);
    markSnapshotUsed(name);
    const snapshot = await snapshots.find(name);
    const found = readLabels(snapshot);
    if (snapshot && found) {
      const isOld = Date.now() - snapshot.createdAt.getTime() > BROKEN_SNAPSHOT_MS;
      const isDue = found.brokenProjects.length > 0 && isOld && wasIdle;
      if (!isDue || !(await snapshots.remove(name))) return { ...found, warm: true };
    }
    const prepared = await build(async (sandbox, { held, hosts, brokenProjects }, moreLabels) => {
      const labels = {
        ...moreLabels,
        [LABELS.commit]: held.commit,
        [LABELS.tree]: held.tree,
        [LABELS.hosts]: hosts.join(','),
        // An image inherits the labels that it does not set.
        [LABELS.brokenProjects]: JSON.stringify(brokenProjects),
      };
      await sandbox.snapshot?.(name, labels);
    });
    markSnapshotUsed(name);
    await evict(snapshots, cacheBytes, name);
    return { ...prepared, warm: false };
  });
}

/** Frees the snapshots that were set up at this commit, except any in use. */
export async function removeSnapshotsOf(snapshots: Snapshots, commit: string): Promise<void> {
  for (const { name, labels } of await snapshots.list()) {
    if (labels[LABELS.commit] === commit && (await snapshots.remove(name))) lastUsedMs.delete(name);
  }
}

function readLabels(snapshot: Snapshot | undefined): Prepared | undefined {
  const { [LABELS.commit]: commit, [LABELS.tree]: tree, [LABELS.hosts]: hosts = '' } = snapshot?.labels ?? {};
  if (!commit || !tree) return undefined;
  const brokenProjects = JSON.parse(snapshot?.labels[LABELS.brokenProjects] ?? '[]') as string[];
  return { held: { commit, tree }, hosts: hosts.split(',').filter(Boolean), brokenProjects };
}

async function evict(snapshots: Snapshots, cacheBytes: number, keep: string): Promise<void> {
  const all = await snapshots.list();
  const usedMs = ({ name, createdAt }: Snapshot) => lastUsedMs.get(name) ?? createdAt.getTime();
  let totalBytes = all.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
  for (const { name, sizeBytes } of all.toSorted((a, b) => usedMs(a) - usedMs(b))) {
    if (totalBytes <= cacheBytes) return;
    if (name === keep || !(await snapshots.remove(name))) continue;
    totalBytes -= sizeBytes;
    lastUsedMs.delete(name);
  }
}
