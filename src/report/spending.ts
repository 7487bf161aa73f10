import { addUsage, NO_USAGE, type Round } from '../events/round-state.ts';
import { count, duration } from './text.ts';

/** Such as `gpt-5 · 12 steps · $0.21 · 3 min`. */
export function spendingOf(rounds: readonly Round[]): string {
  const usage = rounds.map((round) => round.usage).reduce(addUsage, NO_USAGE);
  const models = new Set(rounds.flatMap(({ preparation }) => preparation?.model ?? []));
  const steps = rounds.reduce((sum, round) => sum + round.steps, 0);
  const cost =
    usage.usd === null
      ? `${count(usage.inputTokens + usage.outputTokens, 'token')} (price unknown)`
      : dollars(usage.usd);
  return [
    ...models,
    count(steps, 'step'),
    usage.estimated ? `about ${cost}` : cost,
    duration(rounds.reduce((sum, round) => sum + round.activeMs, 0)),
  ].join(' · ');
}

export function dollars(usd: number): string {
  return usd > 0 && usd < 0.005 ? 'under $0.01' : `$${usd.toFixed(2)}`;
}
