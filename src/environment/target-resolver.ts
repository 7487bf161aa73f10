import type { RepoConfig } from '../config/repo-config.ts';
import { branchesAt, commitTree, WORK_BRANCH, type Branch } from '../git/branches.ts';
import { textOf } from '../git/git-process.ts';
import { isObjectId, type Repository } from '../git/repository.ts';
import type { SubmoduleSource } from '../git/submodules.ts';
import { type Layout, layOut, type SubmoduleOutcome } from '../git/tree-layout.ts';
import type { CheckoutTarget } from '../worktree/checkout.ts';
import type { WorkspaceTarget } from './environment.ts';

/** A round opens the same few trees again and again, so each is laid out once. */
export function targetResolver(
  {
    repository,
    commit: trustedCommit,
    config,
    submodules,
  }: { repository: Repository; commit: string; config: RepoConfig; submodules?: SubmoduleSource },
  allBranches: readonly Branch[],
) {
  const source = config.submodules ? submodules : undefined;
  const layouts = new Map<string, Layout>();
  const outcomes = new Map<string, SubmoduleOutcome>();
  return async (wanted: WorkspaceTarget, signal: AbortSignal | undefined): Promise<CheckoutTarget> => {
    const [given, givenTree, startTree] = await Promise.all([
      repository
        .git(['rev-parse', `${wanted.commit}^{commit}`], { immutable: isObjectId(wanted.commit) })
        .then(textOf),
      repository.treeOf(wanted.commit),
      repository.treeOf(wanted.tree ?? wanted.commit),
    ]);
    const layoutOf = async (tree: string) => {
      const layout =
        layouts.get(tree) ?? (await layOut(tree, { repository, trustedCommit, source, outcomes, signal }));
      layouts.set(tree, layout);
      return layout;
    };
    const needsCommit = wanted.committed && startTree !== givenTree;
    const [commit, branches] = await Promise.all([
      needsCommit ? commitTree(repository, startTree, [given], 'Apply the patch') : given,
      branchesAt(repository, allBranches, given),
    ]);
    const [base] = branches;
    return {
      commit,
      base: await layoutOf(needsCommit ? startTree : givenTree),
      start: await layoutOf(startTree),
      branches,
      head: !wanted.committed && base?.commit === commit ? base.name : WORK_BRANCH,
    };
  };
}
