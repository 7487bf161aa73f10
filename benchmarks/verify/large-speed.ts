// How long a verdict takes on a suite that exceeds its limit, in a repository that was seen at an earlier commit.
import { cp } from 'node:fs/promises';
import { join } from 'node:path';
import type { ConfigKeys } from '../../src/evaluate/tasks/environments.ts';
import { clonePath } from '../../src/evaluate/tasks/task.ts';
import { isPublishable } from '../../src/events/verification.ts';
import { textOf } from '../../src/git/git-process.ts';
import { openLocalRepository } from '../../src/git/local-repository.ts';
import { isNamedLikeTests } from '../../src/git/path-kinds.ts';
import type { Patch, Repository } from '../../src/git/repository.ts';
import { createVerifier } from '../../src/verify/verifier.ts';
import { ratioFigure, spreadOf, type Figure } from '../figures.ts';
import { say } from '../run-benchmark.ts';
import { runBare } from './bare-run.ts';
import { configOf, exceededLimitOf, learnEarlier, type LargeSuite } from './recall/large-suites.ts';
import type { Rig } from './rig.ts';

const TARGET_RATIO = 0.2;
/** A larger change is a feature or a clean-up, rather than the fix of an issue. */
const MOST_CHANGED_FILES = 5;

interface LargeOptions {
  repos: string;
  /** Holds the record of the earlier commit, or gets it. */
  dataDir: string;
  keys: ConfigKeys;
  samples: number;
  /** Whether to stop the bare suite once it has run for long enough to show that the target holds. */
  stopsBare?: boolean;
}

export async function measureLargeSuite(rig: Rig, suite: LargeSuite, options: LargeOptions): Promise<Figure> {
  const { signal } = rig;
  const local = await openLocalRepository(clonePath(options.repos, suite.repo));
  try {
    const config = configOf(
      suite,
      options.keys,
      exceededLimitOf(await learnEarlier(rig, local, suite, options)),
    );
    // A verdict adds to the record, which the measurement of recall must find as it was.
    const dataDir = join(rig.scratch, 'records');
    await cp(options.dataDir, dataDir, { recursive: true });

    const samplesMs: number[] = [];
    for (const { commit, patch } of await latestFixes(local.repository, suite, options.samples)) {
      const environment = await rig.prepare(local, commit, config);
      const verifier = createVerifier({ environment, protectedPaths: [], dataDir, onProgress: say });
      const { verdict, reason, durationMs } = await verifier.verify({ commit, patch, signal });
      say(`The fix after ${commit.slice(0, 10)} is ${verdict}, in ${durationMs} ms. ${reason}`);
      // Giving up is quick too.
      if (!isPublishable(verdict)) throw new Error(`A real fix of ${suite.repo} was ${verdict}. ${reason}`);
      samplesMs.push(durationMs);
    }

    const enoughMs = options.stopsBare ? Math.ceil(spreadOf(samplesMs).median / TARGET_RATIO) : undefined;
    say('Running the bare suite');
    const bare = await runBare(await rig.prepare(local, suite.later, config), suite.later, signal, enoughMs);
    return ratioFigure(`A verdict, ${suite.repo}`, samplesMs, {
      name: bare.ending === 'timed-out' ? 'the bare suite, stopped unfinished' : 'the bare suite',
      samplesMs: [bare.durationMs],
      target: TARGET_RATIO,
    });
  } finally {
    await local.close();
  }
}

/** The last small changes to both Python code and its tests, each with the commit that it applies to, oldest first. */
async function latestFixes(
  repository: Repository,
  { earlier, later }: LargeSuite,
  count: number,
): Promise<{ commit: string; patch: Patch }[]> {
  const history = textOf(
    await repository.git(['rev-list', '--first-parent', '--parents', `${earlier}..${later}`]),
  );
  const fixes = [];
  for (const line of history.split('\n')) {
    const [fixed = '', commit = ''] = line.split(' ');
    const patch = await repository.diff(commit, fixed);
    const python = patch.changes.map(({ path }) => path).filter((path) => path.endsWith('.py'));
    const changesCode = python.some((path) => !path.split('/').includes('tests'));
    if (patch.changes.length <= MOST_CHANGED_FILES && changesCode && python.some(isNamedLikeTests))
      fixes.unshift({ commit, patch });
    if (fixes.length === count) break;
  }
  return fixes;
}
