import { count } from '../base/text.ts';
import type { Limits } from '../config/repo-config.ts';
import { stopped, type Stop } from '../events/outcome.ts';
import type { Round } from '../events/round-state.ts';
import { endsIdleTime, eventsOf, type LoggedEvent } from '../events/run-event.ts';
import { dollars } from '../render/spending.ts';

/** The time limit covers the model's work and its verification; setup has a limit of its own. */
export function remainingMs(round: Round, limits: Limits): number {
  let spentMs = 0;
  let sinceMs: number | undefined;
  let counting = round.continues;
  let isUnderWay = round.continues;
  for (const event of round.events) {
    const atMs = Date.parse(event.at);
    if (counting && !endsIdleTime(event)) spentMs += atMs - (sinceMs ?? atMs);
    // The clock starts again around a search for working commands, but not for a role or a second attempt.
    if (event.type === 'conversation.started') {
      if (!isUnderWay || event.role === 'setup') spentMs = 0;
      counting = true;
      isUnderWay = event.role !== 'setup';
    }
    // A round that comments start is prepared after its first reply.
    if (event.type === 'round.prepared') spentMs = 0;
    sinceMs = atMs;
  }
  return limits.minutes * 60_000 - spentMs;
}

/** Aborts when the round's time is up. */
export function deadlineOf(round: Round, limits: Limits): AbortSignal {
  return AbortSignal.timeout(Math.ceil(Math.max(0, remainingMs(round, limits))));
}

export function limitReached(round: Round, limits: Limits): Stop | undefined {
  const { usd, unpricedTokens } = spentIn(round.events);
  if (round.steps >= limits.steps) return atLimit('steps', count(limits.steps, 'step'));
  if (remainingMs(round, limits) <= 0) return outOfTime(limits);
  if (usd >= limits.usd) return outOfMoney(round, limits);
  const what = `${count(limits.tokens, 'token')}, which applies because the model's price is unknown`;
  return unpricedTokens >= limits.tokens ? atLimit('tokens', what) : undefined;
}

/** True once a step has brought the round within a tenth of any limit. */
export function isRunningOut(round: Round, limits: Limits): boolean {
  return spentShare(round, limits) >= 0.9;
}

/** How much of its nearest limit the round has used, from 0 to 1. */
export function spentShare(round: Round, limits: Limits): number {
  const time = 1 - remainingMs(round, limits) / (limits.minutes * 60_000);
  return Math.max(time, paidShare(round.events, limits));
}

/** How much of the nearest limit on steps, dollars or tokens the replies among these events have used. */
export function paidShare(events: readonly LoggedEvent[], limits: Limits): number {
  const { usd, unpricedTokens } = spentIn(events);
  const steps = eventsOf(events, 'model.replied').length;
  return Math.max(usd / limits.usd, unpricedTokens / limits.tokens, steps / limits.steps);
}

/** A round may use several models, and one of unknown price must not lift the limit in dollars from the others. */
function spentIn(events: readonly LoggedEvent[]): { usd: number; unpricedTokens: number } {
  const spent = { usd: 0, unpricedTokens: 0 };
  for (const { reply } of eventsOf(events, 'model.replied')) {
    const { usd, inputTokens, outputTokens } = reply.usage;
    if (usd === null) spent.unpricedTokens += inputTokens + outputTokens;
    else spent.usd += usd;
  }
  return spent;
}

export function outOfTime(limits: Limits): Stop {
  return atLimit('minutes', count(limits.minutes, 'minute'));
}

/** A budget that a comment chose takes the place of the repository's, so only another comment can raise it. */
function outOfMoney({ on, backport, isReproducing }: Round, { usd }: Limits): Stop {
  const stop = atLimit('usd', dollars(usd));
  const command = backport ? 'backport BRANCH' : isReproducing ? 'reproduce' : 'fix';
  const byComment = `Or comment \`/agent ${command} usd=N\`, which sets the limit for this run in place of that file.`;
  return on === null ? stop : { ...stop, remedy: `${stop.remedy} ${byComment}` };
}

function atLimit(key: keyof Limits, amount: string): Stop {
  return stopped(
    'limit',
    `I reached the limit of ${amount}.`,
    `Narrow the request, or raise \`limits.${key}\` in \`.github/fixwright.yml\` (the operator's cap still applies), then comment \`/agent retry\`.`,
  );
}
