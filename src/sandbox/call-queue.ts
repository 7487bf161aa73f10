import { unlessAborted } from './deferred.ts';

export type CallQueue = <T>(call: () => Promise<T>, signal?: AbortSignal) => Promise<T>;

/** Runs calls one at a time, in order. One that is aborted while it waits leaves at once. */
export function createCallQueue(): CallQueue {
  let idle: Promise<unknown> = Promise.resolve();
  return (call, signal) => {
    const turn = idle;
    const result = unlessAborted(turn, signal).then(call);
    idle = Promise.allSettled([turn, result]).then(() => undefined);
    return result;
  };
}
