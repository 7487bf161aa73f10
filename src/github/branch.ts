import type { Issue } from '../events/request.ts';
import { statusOf, type RepoApi } from './api.ts';
import { readRef } from './git-data.ts';

export type BranchResult = { kind: 'set'; branch: string } | { kind: 'withheld' } | { kind: 'moved' };

export function branchStem(prefix: string, { number, title }: Issue): string {
  const words =
    title
      .normalize('NFKD')
      .toLowerCase()
      .replace(/[\p{M}'’]/gu, '')
      .match(/[a-z\d]+/g) ?? [];
  const slug = ['issue', number, ...words].join('-');
  return prefix + (slug.length > 50 ? slug.slice(0, 51).replace(/-[^-]*$/, '') : slug);
}

/** Puts the commit on a branch of its own. A branch that exists, or once had a pull request, is never taken. */
export function createBranch(
  api: RepoApi,
  options: { stem: string; used: readonly string[]; commit: string; mayProceed: () => Promise<boolean> },
): Promise<BranchResult> {
  const { stem, used, commit, mayProceed } = options;
  return api.persist(async () => {
    for (let serial = 1; ; serial += 1) {
      const branch = serial === 1 ? stem : `${stem}-${serial}`;
      if (used.includes(branch)) continue;
      const current = await readRef(api, `heads/${branch}`);
      if (current === commit) return { kind: 'set', branch };
      if (current) continue;
      if (!(await mayProceed())) return { kind: 'withheld' };
      await api.rest.git.createRef({ ...api.repo, ref: `refs/heads/${branch}`, sha: commit });
      return { kind: 'set', branch };
    }
  });
}

/** Moves the branch from `parent` to `commit`, never by force. */
export function advanceBranch(
  api: RepoApi,
  options: { branch: string; parent: string; commit: string; mayProceed: () => Promise<boolean> },
): Promise<BranchResult> {
  const { branch, parent, commit, mayProceed } = options;
  const ref = `heads/${branch}`;
  return api.persist(async () => {
    const current = await readRef(api, ref);
    if (current === commit) return { kind: 'set', branch };
    if (current !== parent) return { kind: 'moved' };
    if (!(await mayProceed())) return { kind: 'withheld' };
    try {
      await api.rest.git.updateRef({ ...api.repo, ref, sha: commit, force: false });
      return { kind: 'set', branch };
    } catch (error) {
      if (statusOf(error) === 422 && (await readRef(api, ref)) !== parent) return { kind: 'moved' };
      throw error;
    }
  });
}
