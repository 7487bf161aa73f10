import { z } from 'zod';
import { nameText } from './redaction.ts';

/** An input that the solver found, and that failed again when the harness ran it without the solver. */
const foundInputSchema = z.object({
  /** What the critic calls it in a finding, such as S1. No other input of the run has it. */
  id: nameText,
  /** The arguments, as Python. */
  input: z.string(),
  /** The ordinary command that replays it. */
  command: nameText,
});
export type FoundInput = z.infer<typeof foundInputSchema>;

export const solverSearchSchema = z.object({
  /**
   * - `replayed`, `not-replayed`: there was an input, and it did or did not fail again without the solver.
   * - `nothing`: there was none within the time limit, which proves nothing.
   * - `impure`: the code has a side effect.
   * - `faulty`: the critic's code cannot be searched as it is written.
   * - `failed`: the solver crashed or hung.
   * - `unavailable`: the solver could not be installed.
   */
  outcome: z.enum(['replayed', 'not-replayed', 'nothing', 'impure', 'faulty', 'failed', 'unavailable']),
  /** Why the solver is unavailable. */
  reason: z.string().optional(),
  found: foundInputSchema.optional(),
});
export type SolverSearch = z.infer<typeof solverSearchSchema>;
