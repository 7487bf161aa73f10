// A pull request's verdict, doubts and whole diff.
import { seenIn } from '../../events/adoption.ts';
import type { Proof } from '../../events/proof.ts';
import { commitsOf, lastReviewed, reviewOfHead, type Run } from '../../events/run-state.ts';
import { doubtsOfHead, doubtsOfPull } from '../../render/doubts.ts';
import { droppedChanges } from '../../render/resolution.ts';
import { reviewSummary } from '../../render/review.ts';
import { card, proseBlock } from './blocks.ts';
import { diffView } from './diff.ts';
import { badge, list, markup, outwardLink, type Content } from './html.ts';
import { doubtsView, proofView } from './proof.ts';

type Fate = 'merged' | 'closed';

const NOT_VERIFIED = 'Its whole change has not been verified yet.';

/** The pull request that the run works on or is about. */
export function pullView(run: Run, fate?: Fate): Content {
  const pull = run.pull ?? run.adopted;
  if (!pull) return false;
  const { proof } = run;
  const commits = commitsOf(run);
  const reviewed = (proof && reviewOfHead(run, proof.commit)) ?? lastReviewed(run)?.round;
  const reviewedCommit = reviewed?.pushed?.commit ?? proof?.commit;
  const leftOut = commits[0]?.round.backport?.applied?.leftOut ?? [];
  const leftToDo = commits.at(-1)?.submission.leftToDo;
  const gaps = [
    ...(leftToDo ? [`Left to do: ${leftToDo}`] : []),
    ...leftOut.map((path) => `The backport leaves out \`${path}\`, which the App may not change.`),
    ...commits.flatMap(({ round }) => droppedChanges(round)),
  ];
  const account = pull.number === run.adopted?.number ? undefined : commits[0]?.submission.summary;
  return [
    heading(pull, proof, fate),
    pull.number === run.adopted?.number && newerHead(run, proof),
    proseBlock(account),
    doubtsView(doubtsOfPull(run)),
    gaps.length > 0 && card('warning', 'Not in this pull request', list(gaps.map(proseBlock))),
    proof
      ? wholeProof(
          proof,
          reviewed &&
            reviewSummary(
              reviewed,
              reviewedCommit === proof.commit ? undefined : reviewedCommit?.slice(0, 7),
            ),
        )
      : proseBlock(NOT_VERIFIED),
    wholeDiff(run, pull, proof),
  ];
}

/** Someone else's pull request, where the run's own proof is of the App's continuation of it. */
export function continuedPullView(run: Run, fate?: Fate): Content {
  const { adopted } = run;
  if (!adopted) return false;
  const proof = run.rounds.findLast((round) => round.proof && round.on === adopted.number)?.proof;
  if (!proof) return [heading(adopted, proof, fate), proseBlock(NOT_VERIFIED)];
  return [
    heading(adopted, proof, fate),
    newerHead(run, proof),
    doubtsView(doubtsOfHead(run, proof)),
    wholeProof(proof),
    proof.patch && diffView('The whole diff', proof.patch, { isFolded: run.pull !== undefined }),
  ];
}

/** A push whose verification is under way, or has failed, leaves the proof of the commit before it. */
function newerHead({ rounds }: Run, proof: Proof | undefined): Content {
  const since = rounds.slice(rounds.findLastIndex((round) => round.proof ?? round.pushed) + 1);
  const head = seenIn(
    since.flatMap(({ isVerification, requests }) => (isVerification ? requests : [])),
  )?.commit;
  if (!proof || !head || head === proof.commit) return false;
  const text = `The verdict and the diff below are of \`${proof.commit.slice(0, 7)}\`, which is no longer its head.`;
  return card('warning', `Its head ${head.slice(0, 7)} has no verdict`, proseBlock(text));
}

function heading({ number, url }: { number: number; url: string }, proof?: Proof, fate?: Fate): Content {
  return markup`<div class="section"><h2>${outwardLink(url, `Pull request #${number}`)} ${fate && badge(fate)}</h2>
${proof && markup`<span class="muted">The whole change at <code>${proof.commit.slice(0, 7)}</code>, against <code>${proof.base.slice(0, 7)}</code></span>`}</div>`;
}

function wholeProof({ verification, substitution, changedRules = [] }: Proof, review?: string): Content {
  const rules = changedRules.map((path) => `\`${path}\``).join(', ');
  return proofView(verification, {
    remarks: [
      review,
      substitution,
      rules && `It changes ${rules}, but was judged by the default branch's configuration.`,
    ],
  });
}

function wholeDiff(run: Run, { url }: { url: string }, proof: Proof | undefined): Content {
  const commits = commitsOf(run);
  // A first commit and a merge are submitted against the base, as is the head that a review is given.
  const ofRound = commits.find(({ commit, submission }) => commit === proof?.commit && !submission.whole);
  const patch =
    proof?.patch ?? ofRound?.submission.patch ?? reviewOfHead(run, proof?.commit)?.submissions[0]?.patch;
  if (patch) return diffView('The whole diff', patch);
  if (!proof && commits.length === 0) return false;
  return [
    markup`<p class="muted">This run's log does not hold the whole diff. ${outwardLink(`${url}/files`, 'GitHub shows it')}.</p>`,
    commits.map(({ commit, submission }) => diffView(`Commit ${commit.slice(0, 7)}`, submission.patch)),
  ];
}
