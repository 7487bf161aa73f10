import { oneLine } from '../base/text.ts';
import { tryJson } from '../base/try-json.ts';
import type { Call } from '../events/model-reply.ts';

/** A call's arguments for display; empty when the model wrote something other than a JSON object. */
export function argumentsOf(call: Call): Record<string, unknown> {
  const parsed = tryJson(call.arguments);
  return typeof parsed === 'object' ? { ...parsed } : {};
}

/** Such as `bash npm test` or `edit src/cart.js`. */
export function describeCall(call: Call, characters = 100): string {
  const { command, pattern, path, title, name, goal } = argumentsOf(call);
  const subject = [command, pattern, name, path, title, goal].find((value) => typeof value === 'string');
  return oneLine(`${call.name} ${subject ?? ''}`, characters);
}
