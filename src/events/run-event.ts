import { z } from 'zod';

export const runEventSchema = z.discriminatedUnion('type', [
  z.object({ type: z.literal('message'), text: z.string() }),
]);
export type RunEvent = z.infer<typeof runEventSchema>;

export const loggedEventSchema = z.intersection(
  z.object({ seq: z.number(), at: z.string() }),
  runEventSchema,
);
/** `seq` counts from 1 within a run; `at` is an ISO time. */
export type LoggedEvent = z.infer<typeof loggedEventSchema>;
