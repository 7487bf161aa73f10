import { join } from 'node:path';
import { parseRepoConfig } from '../../src/config/repo-config.ts';
import type { ConfigKeys } from '../../src/evaluate/tasks/environments.ts';
import type { Verdict, Verification } from '../../src/events/verification.ts';
import { openLocalRepository } from '../../src/git/local-repository.ts';
import type { Patch, Repository } from '../../src/git/repository.ts';
import { createVerifier } from '../../src/verify/verifier.ts';
import { ratioFigure, type Figure } from '../figures.ts';
import { timePassingRunMs } from './bare-run.ts';
import { commitFiles, type Files } from './made-up-project.ts';
import { pytestProject } from './pytest-project.ts';
import type { Rig } from './rig.ts';

const TARGET_RATIO = 1.5;

export async function measureSpeed(
  rig: Rig,
  keys: ConfigKeys,
  onProgress: (line: string) => void,
): Promise<Figure[]> {
  const { signal } = rig;
  const project = pytestProject();
  const config = parseRepoConfig(JSON.stringify({ ...keys, test: project.command }), 'the settings');
  const local = await openLocalRepository(await commitFiles(join(rig.scratch, 'shop'), project.base));
  try {
    const { repository, head: commit } = local;
    const environment = await rig.prepare(local, commit, config);

    /** A verifier each, so that neither patch gains from runs that the other caused. */
    async function verify(files: Files, expected: Verdict): Promise<Verification> {
      const verifier = createVerifier({ environment, protectedPaths: config.protectedPaths, onProgress });
      await verifier.testAhead(commit, signal);
      const found = await verifier.verify({
        commit,
        patch: await patchOf(repository, commit, files),
        signal,
      });
      if (found.verdict === expected) return found;
      throw new Error(`Expected ${expected}, but got ${found.verdict}. ${found.reason}\n${found.output}`);
    }

    onProgress('Running the bare suite');
    const bare = { name: 'the bare suite', samplesMs: [await timePassingRunMs(environment, commit, signal)] };
    const proven = await verify(project.fix, 'proven');
    if (proven.failToPass.join() !== project.newTest) {
      throw new Error(`The fix was proven by ${proven.failToPass.join(', ')}, not by ${project.newTest}.`);
    }
    const rejected = await verify(project.badFix, 'rejected');
    const { durationMs, auditMs } = proven;
    return [
      ratioFigure('Proving a fix, base cached', [durationMs - auditMs], { ...bare, target: TARGET_RATIO }),
      ratioFigure('Its hunk audit, two hunks', [auditMs], bare),
      ratioFigure('Rejecting a patch that breaks a near test', [rejected.durationMs], bare),
    ];
  } finally {
    await local.close();
  }
}

async function patchOf(repository: Repository, commit: string, files: Files): Promise<Patch> {
  const changes = Object.entries(files).map(async ([path, text]) => {
    const content = Buffer.from(text);
    return {
      path,
      after: { mode: '100644', id: await repository.writeBlob(content), sizeBytes: content.length },
    };
  });
  return repository.diff(commit, await repository.withChanges(commit, await Promise.all(changes)));
}
