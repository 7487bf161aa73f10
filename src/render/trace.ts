import { head, paragraphs } from '../base/text.ts';
import type { Call } from '../events/model-reply.ts';
import { isRole } from '../events/review.ts';
import type { Round } from '../events/round-state.ts';
import { eventsOf, type EventOf, type LoggedEvent } from '../events/run-event.ts';
import { describeApplied } from './backport.ts';
import { describeCommitTest } from './bisection.ts';
import { argumentsOf, describeCall } from './calls.ts';
import { describeCrossTests, describeEnding, describeStart } from './candidates.ts';
import { bullets, code, codeBlock, plain, plainWithCode, prose, quote } from './markdown.ts';
import {
  describeImage,
  earlyWorkDropped,
  imagesWithheld,
  ROLE_NAMES,
  ROLE_OPENINGS,
  roleSpending,
  trialCounts,
  whyMoved,
} from './phrases.ts';

/** Longer texts are split, so that every block fits in a comment whatever it holds. */
const BLOCK_BYTES = 12_000;
const TRIAL_MARKS = { failed: '❌', passed: '✅', kept: '✅', setAside: 'Set aside:' };

const LOOK_UPS = ['view', 'outline', 'definition', 'references', 'search', 'recall', 'checks'];
/** Actions whose results the trace omits: they repeat the repository's files, the call, or what the App said above. */
const SELF_EXPLAINING = new Set([...LOOK_UPS, 'edit', 'create', 'insert', 'replace_lines', 'plan']);
/** Actions whose arguments the trace omits, since the App posts them in the description or a comment. */
const CONCLUDING = new Set(['submit', 'reply', 'ask', 'give_up']);

/**
 * What the model thought, ran and changed in a round, as Markdown blocks that each stand alone. The prompts and the
 * files that it read are left to the run's page and its log.
 */
export function traceBlocks(round: Round): string[] {
  const results = eventsOf(round.events, 'action.finished');
  let step = 0;
  return round.events.flatMap((event) => {
    if (event.type !== 'model.replied') return asideBlocks(event);
    const { reasoning, text, calls } = event.reply;
    // A call's id is unique only within its conversation.
    const resultOf = ({ id }: Call): Result | undefined =>
      results.find(({ seq, callId, by }) => seq > event.seq && callId === id && by === event.by);
    step += 1;
    return [
      `**Step ${step}**${event.role ? ` (${ROLE_NAMES[event.role]})` : ''}`,
      ...pieces(paragraphs(reasoning, text)).map((piece) => quote(prose(piece))),
      ...calls.flatMap((call) => actionBlocks(call, resultOf(call))),
    ];
  });
}

type Result = EventOf<'action.finished'>;

function actionBlocks(call: Call, result: Result | undefined): string[] {
  if (CONCLUDING.has(call.name) && result?.outcome) return [code(call.name)];
  if (result?.image) return [`${code(describeCall(call))} (${describeImage(result.image)})`];
  const isPlain = SELF_EXPLAINING.has(call.name) && result?.status === 'done';
  return [...callBlocks(call), ...(isPlain ? [] : codeBlocks(result?.output ?? ''))];
}

/** A line for each step, for when the whole trace has to live elsewhere. */
export function traceOutline(round: Round): string[] {
  return eventsOf(round.events, 'model.replied').map(({ reply, role }, index) => {
    const calls = reply.calls.slice(0, 4).map((call) => code(describeCall(call, 80)));
    return `${index + 1}. ${role ? `(${ROLE_NAMES[role]}) ` : ''}${[plain(reply.text || reply.reasoning, 200), ...calls].join(' ').trim()}`;
  });
}

function asideBlocks(event: LoggedEvent): string[] {
  switch (event.type) {
    case 'conversation.started':
      if (isRole(event.role)) return [`*${ROLE_OPENINGS[event.role]}.*`];
      return event.role === 'setup'
        ? ['*Looking for commands that build the project. The model has not seen the issue.*']
        : [];
    case 'role.ended':
      return [`*End of the ${roleSpending(event)}.*`];
    case 'early.ended':
      return event.isKept ? [] : [`*${earlyWorkDropped(event.role)}.*`];
    case 'tests.tried': {
      const results = (['failed', 'passed', 'kept', 'setAside'] as const).flatMap((result) =>
        (event.trial[result] ?? []).map(
          (test) => `${TRIAL_MARKS[result]} ${code(typeof test === 'string' ? test : test.name, 120)}`,
        ),
      );
      return [
        paragraphs(`*The designer's tests on the patch: ${trialCounts(event.trial)}.*`, bullets(results, 20)),
      ];
    }
    case 'revision.ended':
      return event.dropped ? [`*The revision ${event.dropped}, so the earlier patch stands.*`] : [];
    case 'attempt.restarted':
      if (event.candidate) return [`*${describeStart(event.candidate)}*`];
      return [`*A second attempt starts from a clean tree, on ${code(event.model)}.*`];
    case 'candidate.ended':
      return [`*${plainWithCode(describeEnding(event.candidate, event.outcome), 800)}*`];
    case 'candidates.tried':
      return describeCrossTests(event).map((line) => `*${plainWithCode(line, 2000)}*`);
    case 'candidate.chosen':
      return [`*The round goes on with candidate ${event.candidate}.*`];
    case 'loop.corrected':
      return [
        `*The ${event.by ? ROLE_NAMES[event.by] : 'model'} has ${plain(event.trouble)}, and was told to ${event.remedy.replace('-', ' ')}.*`,
      ];
    case 'revision.requested':
      return ["*The review's objections went back for one revision.*"];
    case 'network.refused': {
      const hosts = event.hosts.slice(0, 20).map((host) => code(host));
      return [`*The sandbox was refused access to ${hosts.join(', ')}.*`];
    }
    case 'context.compacted':
      return ["*Earlier steps were summarized to fit the model's context window.*"];
    case 'message':
      return event.image ? [`*From the issue: ${describeImage(event.image)}.*`] : [];
    case 'references.read': {
      const read = event.references.filter(({ unread }) => !unread).map(({ name }) => code(name));
      return read.length > 0 ? [`*Read for the model: ${read.join(', ')}.*`] : [];
    }
    case 'images.withheld':
      return [`*${imagesWithheld(event)}.*`];
    case 'commit.tested':
      return [`*${plainWithCode(describeCommitTest(event.test), 400)}*`];
    case 'backport.applied':
      return [`*${plain(describeApplied(event.applied), 800)}.*`];
    case 'work.moved':
      return [`*${whyMoved(event)}; the work was carried onto ${event.start.commit}.*`];
    case 'round.resumed':
      return event.isWaiting
        ? []
        : ['*The worker was interrupted here, and the round resumed from its log.*'];
    case 'round.waiting':
      return [`*The round waited here for ${event.service}, which was not available.*`];
    case 'run.started':
    case 'request.received':
    case 'request.joined':
    case 'request.dismissed':
    case 'round.started':
    case 'setup.progressed':
    case 'recipe.repaired':
    case 'round.prepared':
    case 'model.replied':
    case 'action.finished':
    case 'notes.passed-over':
    case 'pull.edited':
    case 'plan.updated':
    case 'checkpoint':
    case 'patch.submitted':
    case 'patch.verified':
    case 'reproduction.checked':
    case 'history.searched':
    case 'base.renamed':
    case 'base.changed':
    case 'backport.handed-over':
    case 'round.concluded':
    case 'round.reopened':
    case 'early.started':
    case 'review.started':
    case 'tests.designed':
    case 'solver.searched':
    case 'patch.criticized':
    case 'attempt.failed':
    case 'lesson.drawn':
    case 'candidates.judged':
    case 'commit.created':
    case 'commit.pushed':
    case 'push.refused':
    case 'pull.opened':
    case 'head.verified':
    case 'pull.closed':
    case 'round.ended':
      return [];
  }
}

function callBlocks(call: Call): string[] {
  const { command, old, new: replacement, content, ...others } = argumentsOf(call);
  if (call.name === 'bash' && typeof command === 'string') return codeBlocks(`$ ${command}`, 'sh');
  const title = code(describeCall(call));
  if (call.name === 'edit' && typeof old === 'string' && typeof replacement === 'string') {
    return [title, ...codeBlocks(`${old.replace(/^/gm, '-')}\n${replacement.replace(/^/gm, '+')}`, 'diff')];
  }
  if (call.name === 'find_input' && typeof others.code === 'string')
    return [title, ...codeBlocks(others.code, 'python')];
  if (call.name === 'create' && typeof content === 'string') return [title, ...codeBlocks(content)];
  if (typeof others.text === 'string' && ['insert', 'replace_lines'].includes(call.name)) {
    const { text, after = 'the end', first, last } = others;
    const place = call.name === 'insert' ? { after } : { first, last };
    return [`${title} ${code(JSON.stringify(place))}`, ...codeBlocks(text)];
  }
  const isBrief = LOOK_UPS.includes(call.name) || call.arguments === '{}';
  return isBrief ? [title] : [code(call.name), ...codeBlocks(call.arguments, 'json')];
}

function codeBlocks(text: string, language?: string): string[] {
  return pieces(text).map((piece) => codeBlock(piece, language));
}

function pieces(text: string): string[] {
  const all: string[] = [];
  for (let rest = text.toWellFormed(); rest !== '';) {
    const most = head(rest.slice(0, BLOCK_BYTES + 1), BLOCK_BYTES) || rest.slice(0, 1);
    const lineEnd = most.length < rest.length ? most.lastIndexOf('\n') + 1 : 0;
    const piece = lineEnd > 0 ? most.slice(0, lineEnd) : most;
    all.push(piece);
    rest = rest.slice(piece.length);
  }
  return all;
}
