import type { z } from 'zod';
import { dollarAmount, wholeNumber } from './fields.ts';

const MAX_MINUTES = 720;
const seconds = wholeNumber(1, MAX_MINUTES * 60);

interface LimitDefinition {
  schema: z.ZodType<number, string>;
  /** What a repository gets when it asks for nothing. */
  usual: number;
  /** The most that it may ask for, unless the operator says otherwise. */
  cap: number;
  description: string;
}

/** Each becomes a key under `limits` and a `FIXWRIGHT_MAX_…` variable. */
const LIMITS = {
  steps: { schema: wholeNumber(1, 100_000), usual: 150, cap: 500, description: 'Model replies in a round.' },
  minutes: {
    schema: wholeNumber(1, MAX_MINUTES),
    usual: 45,
    cap: 180,
    description: `Minutes for a round, at most ${MAX_MINUTES}.`,
  },
  usd: { schema: dollarAmount, usual: 3, cap: 20, description: 'US dollars of model spend in a round.' },
  tokens: {
    schema: wholeNumber(1, 10_000_000_000),
    usual: 10_000_000,
    cap: 50_000_000,
    description: 'Input and output tokens in a round. Counts only those of a model whose price is unknown.',
  },
  commandSeconds: {
    schema: seconds,
    usual: 120,
    cap: 1800,
    description: "Seconds for one of the model's commands.",
  },
  testSeconds: { schema: seconds, usual: 900, cap: 3600, description: 'Seconds for one run of the tests.' },
  relatedTestSeconds: {
    schema: wholeNumber(0, MAX_MINUTES * 60),
    usual: 0,
    cap: 3600,
    description:
      'Seconds to fill with related tests when the whole suite exceeds `testSeconds`. 0 means a tenth of the suite, and at least 20.',
  },
  setupSeconds: { schema: seconds, usual: 1200, cap: 3600, description: 'Seconds for setup.' },
  auditSeconds: {
    schema: wholeNumber(0, MAX_MINUTES * 60),
    usual: 120,
    cap: 1800,
    description:
      'Seconds for each audit of a patch: reverting its hunks, confirming a hollow proof, or measuring a claim. 0 switches these off.',
  },
  bisectSeconds: {
    schema: wholeNumber(0, MAX_MINUTES * 60),
    usual: 600,
    cap: 3600,
    description:
      'Seconds to search for the commit that broke or fixed a reproduced issue. 0 switches the search off.',
  },
  rejections: {
    schema: wholeNumber(0, 100),
    usual: 3,
    cap: 10,
    description: 'Patches that the verifier may send back to the model in one attempt.',
  },
  rounds: {
    schema: wholeNumber(1, 1000),
    usual: 20,
    cap: 50,
    description: 'Rounds for one pull request, so that no loop can run up a bill.',
  },
} satisfies Record<string, LimitDefinition>;

export type Limits = Record<keyof typeof LIMITS, number>;

export function mapLimits<T>(
  make: (limit: LimitDefinition, name: keyof Limits) => T,
): Record<keyof Limits, T> {
  const names = Object.keys(LIMITS) as (keyof Limits)[];
  return Object.fromEntries(names.map((name) => [name, make(LIMITS[name], name)])) as Record<keyof Limits, T>;
}

export function capLimits(limits: Limits, caps: Partial<Limits>): Limits {
  return mapLimits((_, name) => Math.min(limits[name], caps[name] ?? Infinity));
}
