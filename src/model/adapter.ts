import type { Call } from '../events/model-reply.ts';
import type { Habits } from './habits.ts';
import type { ModelRequest, ModelSettings } from './model.ts';

/** Token counts as the server reported them; any may be missing. */
export interface ReportedUsage {
  input?: number | null;
  cached?: number | null;
  cacheWrite?: number | null;
  output?: number | null;
  total?: number | null;
}

/** A reply before it is priced. */
export interface UnpricedReply {
  text: string;
  reasoning: string;
  calls: Call[];
  cutOff: boolean;
  /** The reply in the API's own form, safe to send back. */
  items: unknown[];
  usage: ReportedUsage;
  /** Names the server's software, where the reply does. */
  fingerprint?: string;
}

/** Gives a call an id that no other call of the conversation has. */
export type ClaimId = (proposed: string | null | undefined) => string;

/** One API's wire format. Adapters do no I/O. */
export interface Adapter {
  api: ModelSettings['api'];
  path: string;
  /** Parameters that a request can do without. A nested one comes before its parent. */
  optional: readonly string[];
  /** Any native form in the request's history is this API's own. */
  body(request: ModelRequest, settings: ModelSettings, habits: Habits): object;
  /**
   * Folds a stream into the object that a request without `stream` gets; undefined if it ended early.
   * `sawDone` tells whether the `[DONE]` line came, which the SDK keeps to itself.
   */
  assemble(events: AsyncIterable<unknown>, sawDone: () => boolean): Promise<unknown>;
  read(whole: unknown, claimId: ClaimId): UnpricedReply;
}
