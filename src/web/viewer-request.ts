// One request to the viewer, with all that answering it needs.
import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Logger } from 'pino';
import { z } from 'zod';
import type { Store } from '../store/store.ts';
import type { AdminToken, Operator } from './access.ts';
import { HttpError } from './respond.ts';
import type { OperatorCommand } from './view/controls.ts';
import type { Checklist } from './setup/checklist.ts';
import type { RedactText } from './view/publishable.ts';
import type { Timeline } from './view/timeline.ts';

export const NO_SUCH_RUN =
  'There is no such run, or it was deleted for its age, or its link has been revoked.';

const seq = z.coerce
  .number()
  .int()
  .min(0)
  .max(2 ** 30);
const querySchema = z.object({
  key: z.string().optional(),
  after: seq.optional(),
  wait: z.string().default(''),
  /** The version of the outcome that a live page has. */
  outcome: z.string().optional(),
  event: seq.optional(),
  /** The seq that the log had reached when the operator sent a command. */
  sent: seq.optional(),
  /** The operator has just revoked the run's link. */
  revoked: z.string().optional(),
});

export function readQuery({ searchParams }: URL): z.infer<typeof querySchema> {
  const { data, error } = querySchema.safeParse(Object.fromEntries(searchParams));
  if (data) return data;
  const name = String(error.issues[0]?.path[0]);
  throw new HttpError(400, `The value of "${name}" in this address is not one that the page can use.`);
}

export interface ViewerOptions {
  store: Store;
  server: { adminToken?: string; publicUrl?: string };
  redact: RedactText;
  logger: Logger;
  /** What the set-up page shows. Without it, there is no such page. */
  checklist?: Checklist;
  /** Puts the operator's request in the run's inbox, once for each `id`. */
  command: (runId: string, command: OperatorCommand, id: string) => Promise<void>;
}

export interface ViewerRequest extends ViewerOptions {
  request: IncomingMessage;
  response: ServerResponse;
  url: URL;
  query: z.infer<typeof querySchema>;
  admin: AdminToken | undefined;
  operator: Operator | undefined;
  timelineOf: (runId: string) => Promise<Timeline>;
}
