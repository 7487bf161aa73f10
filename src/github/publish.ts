import { messageOf } from '../config/errors.ts';
import { stopped, type Stop } from '../events/outcome.ts';
import type { Submission } from '../events/round-state.ts';
import { code } from '../report/markdown.ts';
import { commitMessage, titleOf } from '../report/pull-request.ts';
import type { Publication, PublishResult } from '../run/forge.ts';
import { isRefusal } from './api.ts';
import { advanceBranch, branchStem, createBranch } from './branch.ts';
import { createCommit, uploadTree } from './git-data.ts';
import type { Link } from './link.ts';
import { ensurePull } from './pulls.ts';
import { describePull } from './report.ts';

/** Commit, branch and pull request. Each is recorded as it is made, and made only if it is missing. */
export async function publish(link: Link, publication: Publication): Promise<PublishResult> {
  const { journal, api } = link;
  const { run, round } = journal;
  const submission = round.submissions.at(-1);
  const verification = submission?.verification;
  if (!submission || !verification) throw new Error('There is no verified patch to publish.');
  try {
    const pushed = round.pushed ?? (await push(link, publication, submission));
    if ('kind' in pushed) return pushed;
    if (!run.pull) {
      const { base, config } = publication.ground;
      const draft = config.draft || verification.verdict === 'unverified';
      const [title, body] = [link.redact(titleOf(run, submission)), await describePull(link)];
      await link.assertHeld();
      await journal.append({
        type: 'pull.opened',
        pull: await ensurePull(api, { ...pushed, base: base.branch, title, body, draft }),
      });
    }
    return { kind: 'published' };
  } catch (error) {
    if (isRefusal(error))
      return explainRefusal(
        messageOf(error),
        run.pull?.branch ?? `${publication.ground.config.branchPrefix}…`,
      );
    throw error;
  }
}

async function push(
  link: Link,
  publication: Publication,
  submission: Submission,
): Promise<{ commit: string; branch: string } | PublishResult> {
  const { journal, api } = link;
  const { run, round } = journal;
  const { ground, patch, parents } = publication;
  const mayProceed = async (): Promise<boolean> => {
    await link.assertHeld();
    return publication.mayProceed();
  };

  let commit = round.createdCommit;
  if (!commit) {
    const tree = await uploadTree(api, ground.repository, patch);
    if (tree !== patch.tree) {
      return stopped(
        'publish',
        `GitHub built tree ${tree} from the patch, not the verified ${patch.tree}, so I published nothing.`,
        'Apply the patch above by hand.',
      );
    }
    const message = link.redact(
      commitMessage(run, submission, ground.config.signOff ? await signature(link) : undefined),
    );
    commit = await createCommit(api, { tree, parents, message });
    await journal.append({ type: 'commit.created', commit });
  }

  if (!run.issue) throw new Error('The run has no issue.');
  const used = run.closedPulls.map(({ branch }) => branch);
  let result = run.pull
    ? await advanceBranch(api, { branch: run.pull.branch, parent: parents[0] ?? '', commit, mayProceed })
    : await createBranch(api, {
        stem: branchStem(ground.config.branchPrefix, run.issue),
        used,
        commit,
        mayProceed,
      });
  if (result.kind === 'withheld') return result;
  if (result.kind === 'moved') {
    const branch = run.pull?.branch ?? '';
    const head = await link.mirror.fetch(branch, link.signal);
    if (!head)
      return stopped(
        'publish',
        `The branch ${code(branch)} has been deleted.`,
        'Label the issue again for a new pull request.',
      );
    // An earlier attempt may have pushed the commit, and a person more on top of it.
    const { exitCode } = await link.mirror.git(['merge-base', '--is-ancestor', commit, head], {
      allowExit: [1, 128],
    });
    if (exitCode !== 0) return { kind: 'moved', head };
    result = { kind: 'set', branch };
  }
  await journal.append({ type: 'commit.pushed', commit, branch: result.branch });
  return { commit, branch: result.branch };
}

/** The name and address under which GitHub authors the App's commits, which is what a DCO check compares. */
async function signature({ api, app, origin }: Link): Promise<string> {
  const username = `${app.slug}[bot]`;
  const user = await api
    .persist(() => api.rest.users.getByUsername({ username }))
    .catch((error: unknown) => {
      if (!isRefusal(error)) throw error;
    });
  return `${username} <${user ? `${user.data.id}+` : ''}${username}@users.noreply.${new URL(origin.cloneUrl).hostname}>`;
}

function explainRefusal(message: string, branch: string): Stop {
  const then = 'then comment `/agent publish`. The patch is kept, so that costs nothing.';
  const [reason, remedy] = /\brules?(?:et)?\b|protected branch|reference update failed/i.test(message)
    ? [
        `A ruleset or branch protection refused the branch ${code(branch)}.`,
        `Add the App to that rule's bypass list, or set a \`branchPrefix\` that it allows in \`.github/fixwright.yml\`, ${then}`,
      ]
    : /not accessible by integration|permission/i.test(message)
      ? [
          'The App lacks a permission that publishing needs.',
          `Grant it write access to contents and pull requests, ${then}`,
        ]
      : ['GitHub refused to take the patch.', `Remove the cause shown above, ${then}`];
  return stopped('publish', `The patch is ready, but I could not publish it. ${reason}`, remedy, message);
}
