import { count } from '../../base/text.ts';
import type { Outcome } from '../../events/outcome.ts';
import { unpack } from '../../events/packed-text.ts';
import type { WholeChange } from '../../events/proof.ts';
import { notesOf, type Request } from '../../events/request.ts';
import type { EventOf } from '../../events/run-event.ts';
import type { ShownEvent } from '../../events/shown-event.ts';
import { describeApplied } from '../../render/backport.ts';
import { conclusionOf } from '../../render/bisection.ts';
import { narrate } from '../../render/narrate.ts';
import { trialCounts } from '../../render/phrases.ts';
import { card, fold, imageBlock, patchDiff, planView, preformatted, proseBlock } from './blocks.ts';
import { badge, list, markup, outwardLink, type Content, type Html } from './html.ts';
import { proofView } from './proof.ts';

const STOP_CAUSES = {
  command: 'asked to stop',
  unlabeled: 'removed the label',
  'issue-closed': 'closed the issue',
  'issue-transferred': 'transferred the issue',
  'issue-deleted': 'deleted the issue',
};

/** Folds the event's detail under this label. */
type FoldDetail = (label: Content, isOpen?: boolean) => Html;

/** The one part of an event that may be large. A live page fetches it only when it is unfolded. */
export function detailOf(event: ShownEvent): Html | undefined {
  switch (event.type) {
    case 'action.finished':
      return markup`${preformatted(event.output)}${event.image && imageBlock(event.image)}`;
    case 'message':
      return markup`${preformatted(event.text)}${event.image && imageBlock(event.image)}`;
    case 'loop.corrected':
    case 'revision.requested':
      return preformatted(event.text);
    case 'patch.submitted':
      return patchDiff(unpack(event.submission.patch));
    case 'patch.verified':
      return preformatted(event.verification.output);
    case 'reproduction.checked':
      return preformatted(event.reproduction.output ?? '');
    default:
      return undefined;
  }
}

/** The entry for an event between steps. An event with no view of its own is shown as the terminal narrates it. */
export function noteView(event: ShownEvent, foldDetail: FoldDetail): Content {
  switch (event.type) {
    case 'unknown':
      return aside(markup`An event that this version cannot show: <code>${event.name}</code>`);
    case 'request.received':
      return requestView(event.request);
    case 'request.dismissed':
      return aside(`A request needed no round: ${event.reason}.`);
    // The image is left out, as its name may hold the operator's own registry.
    case 'round.prepared': {
      const { base, commands, notes, substitution } = event.preparation;
      const tests = commands.test ? markup`tests: <code>${commands.test}</code>` : 'no test command';
      return [
        aside(
          markup`Ready on <code>${base.branch}</code> at <code>${event.start.commit.slice(0, 7)}</code>; ${tests}`,
        ),
        substitution && proseBlock(substitution),
        notes.map(proseBlock),
      ];
    }
    case 'message':
      return foldDetail(event.image ? 'An image from the issue' : 'The model was told');
    case 'loop.corrected':
      return foldDetail(`The model has ${event.trouble}, and was told to ${event.remedy.replace('-', ' ')}`);
    case 'revision.requested':
      return foldDetail("The review's objections went back for one revision");
    case 'context.compacted':
      return aside("Earlier steps were summarized to fit the model's context window.");
    case 'pull.edited': {
      const { title, description } = event.edit;
      return card(
        'plain',
        title ? `New title: ${title}` : 'New description',
        description && proseBlock(description),
      );
    }
    case 'plan.updated':
      return card('plain', 'Plan', planView(event.plan));
    case 'patch.submitted': {
      const { title, summary, files } = event.submission;
      return card('plain', title ? `Patch: ${title}` : 'Patch', [
        proseBlock(summary),
        foldDetail(`Diff · ${count(files.length, 'file')}`, true),
      ]);
    }
    case 'patch.verified':
      return [
        proofView(event.verification, { output: event.verification.output && foldDetail('Output') }),
        event.whole && wholeChangeView('With this patch', event.whole),
      ];
    case 'push.refused':
      return card('warning', `GitHub refused a commit on ${event.branch}`, proseBlock(event.reason));
    case 'head.verified':
      return wholeChangeView(`At ${event.proof.commit.slice(0, 7)}`, event.proof);
    case 'reproduction.checked': {
      const { verdict, reason, output } = event.reproduction;
      return card(verdict === 'rejected' ? 'failed' : 'plain', `The test: ${verdict.replace('-', ' ')}`, [
        proseBlock(reason),
        output && foldDetail('Output'),
      ]);
    }
    case 'history.searched':
      return card('plain', 'History', proseBlock(conclusionOf(event.bisection)));
    case 'tests.tried': {
      const { failed, passed, kept = [], setAside } = event.trial;
      const line = (kind: string, label: string) => (name: string) =>
        markup`${badge(kind, label)} <code>${name}</code>`;
      return card(
        failed.length > 0 ? 'warning' : 'plain',
        `Independent tests: ${trialCounts(event.trial)}`,
        list([
          ...failed.map(({ name }) => name).map(line('failed', 'fails')),
          ...passed.map(line('passed', 'passes')),
          ...kept.map(line('passed', 'still passes')),
          ...setAside.map(line('plain', 'set aside')),
        ]),
      );
    }
    case 'patch.criticized': {
      const findings = event.critique.findings.map(({ kind, path, text }) =>
        proseBlock(`${kind}${path ? ` in \`${path}\`` : ''}: ${text}`),
      );
      return findings.length > 0
        ? card('warning', "The critic's objections", list(findings))
        : aside('The critic has no objection.');
    }
    case 'round.concluded':
      return outcomeView(event.outcome);
    case 'backport.applied':
      return aside(`${describeApplied(event.applied)}.`);
    case 'backport.handed-over':
      return aside('The model takes the backport up.');
    case 'base.changed':
      return aside(`The base is now ${event.branch ?? 'the default branch'}.`);
    case 'pull.opened':
      return aside(markup`Opened ${outwardLink(event.pull.url, `pull request #${event.pull.number}`)}.`);
    case 'run.started':
    case 'request.joined':
    case 'round.started':
    case 'round.resumed':
    case 'round.waiting':
    case 'setup.progressed':
    case 'recipe.repaired':
    case 'conversation.started':
    case 'model.replied':
    case 'action.finished':
    case 'notes.passed-over':
    case 'checkpoint':
    case 'references.read':
    case 'images.withheld':
    case 'network.refused':
    case 'work.moved':
    case 'base.renamed':
    case 'round.reopened':
    case 'early.started':
    case 'early.ended':
    case 'review.started':
    case 'tests.designed':
    case 'solver.searched':
    case 'commit.tested':
    case 'role.ended':
    case 'revision.ended':
    case 'attempt.failed':
    case 'lesson.drawn':
    case 'attempt.restarted':
    case 'candidate.ended':
    case 'candidates.tried':
    case 'candidates.judged':
    case 'candidate.chosen':
    case 'commit.created':
    case 'commit.pushed':
    case 'pull.closed':
    case 'round.ended': {
      const lines = narrate(event);
      return lines.length > 0 && lines.map((line) => aside(line.replace(/^\s*!?\s*/, '')));
    }
  }
}

/** Takes the place of a revision's entry once the earlier patch is kept. */
export function discardedPatchView(
  { submission }: EventOf<'patch.submitted'>,
  foldDetail: FoldDetail,
): Content {
  return card('plain', 'A revision that was discarded', [
    proseBlock(submission.summary),
    foldDetail(`The discarded diff · ${count(submission.files.length, 'file')}`),
  ]);
}

function wholeChangeView(when: string, { base, verification }: WholeChange): Content {
  const { output } = verification;
  return [
    aside(`${when}, the whole pull request against its base ${base.slice(0, 7)}:`),
    proofView(verification, { output: output && fold('Output', preformatted(output)) }),
  ];
}

function requestView(request: Request): Content {
  const who = request.actor ?? 'The operator';
  const notes = notesOf(request).map(({ body, inline }) => [
    inline && markup`<code>${inline.path}</code>`,
    proseBlock(body),
  ]);
  switch (request.kind) {
    case 'issue':
      return [
        fold(openingOf(request), proseBlock(request.issue.body || request.issue.title)),
        notes.length > 0 && card('plain', `${who} wrote`, notes),
      ];
    case 'feedback':
      return card('plain', `${who} wrote`, notes);
    case 'retry':
    case 'approve':
    case 'publish':
      return card('plain', `${who} asked to ${request.kind}`, notes);
    case 'verify':
      return aside(
        request.actor ? `${who} asked to verify the head.` : 'The head is to be verified, as every push is.',
      );
    case 'stop':
      return aside(`${who} ${STOP_CAUSES[request.cause]}.`);
    case 'ci-failure':
      return card(
        'warning',
        markup`The check ${outwardLink(request.check.url, request.check.name)} failed`,
        '',
      );
    case 'pull-closed':
    case 'branch-moved':
      return false;
  }
}

function openingOf({ actor, options }: Request & { kind: 'issue' }): string {
  if (!actor) return 'The issue';
  if (!options) return `${actor} labelled the issue`;
  const { base, model, usd, backport } = options;
  const chosen = Object.entries({ base, model, usd }).flatMap(([key, value]) =>
    value ? `${key}=${value}` : [],
  );
  return `${actor} ${backport ? 'asked for a backport' : 'started the run'}${chosen.length > 0 ? ` with ${chosen.join(' ')}` : ''}`;
}

function outcomeView(outcome: Outcome): Content {
  switch (outcome.kind) {
    case 'asked':
      return card('waiting', 'A question', proseBlock(outcome.question));
    case 'planned':
      return card('waiting', 'The plan awaits approval', '');
    case 'replied':
      return card('plain', 'A reply', proseBlock(outcome.message));
    case 'not-reproduced':
      return card('plain', 'Not reproduced', [
        proseBlock(outcome.tried),
        outcome.questions && proseBlock(outcome.questions),
      ]);
    case 'unverified':
      return card('unverified', 'The patch is held back, as it is unverified', '');
    case 'stopped':
      return card(outcome.cause === 'cancelled' ? 'plain' : 'failed', `Stopped: ${outcome.cause}`, [
        proseBlock(outcome.reason),
        outcome.output && fold('Output', preformatted(outcome.output)),
        proseBlock(`Next: ${outcome.remedy}`),
      ]);
    case 'accepted':
    case 'tested':
    case 'passed-over':
    case 'verified':
      return false;
  }
}

function aside(content: Content): Html {
  return markup`<p class="muted">${content}</p>`;
}
