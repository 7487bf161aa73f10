import { randomUUID } from 'node:crypto';
import { caution, failure, failureFrom, ok, type Diagnosis } from '../../base/diagnosis.ts';
import { duration, oneLine } from '../../base/text.ts';
import { tryJson } from '../../base/try-json.ts';
import type { Call } from '../../events/model-reply.ts';
import { createModel } from '../../model/create-model.ts';
import type { ActionSpec, Model, ModelSettings } from '../../model/model.ts';
import { REMEDIES } from '../../model/remedies.ts';
import { costOf } from '../../render/spending.ts';
import { NO_MODEL } from '../../round/context.ts';

/** A diagnosis reports a busy or silent server instead of waiting for it. */
const PATIENCE = { rateLimitMs: 5000, outageMs: 2000, firstContactMs: 2000, stallMs: 120_000 };
const BASH: ActionSpec = {
  name: 'bash',
  description: 'Runs a command.',
  parameters: {
    type: 'object',
    properties: { command: { type: 'string' } },
    required: ['command'],
    additionalProperties: false,
  },
};
const NEEDS_CALLS =
  'Set FIXWRIGHT_MODEL to one that can call functions. vLLM also needs --enable-auto-tool-choice and --tool-call-parser, and older llama.cpp --jinja.';

/** One request to each model that is configured. */
export function checkModels(
  settings: ModelSettings | undefined,
  signal: AbortSignal,
): Record<string, Promise<Diagnosis>> {
  if (!settings) return { model: Promise.resolve(failureFrom(NO_MODEL, '')) };
  const model = createModel(settings, PATIENCE);
  return {
    model: checkModel(model, 'FIXWRIGHT_PRICE', signal),
    ...(model.stronger && { 'strong-model': checkModel(model.stronger, 'FIXWRIGHT_STRONG_PRICE', signal) }),
  };
}

async function checkModel(model: Model, priceVariable: string, signal: AbortSignal): Promise<Diagnosis> {
  const startedMs = Date.now();
  const result = await model.complete({
    instructions: 'This is a test of function calling. Answer only with the call.',
    messages: [{ role: 'user', text: 'Call bash with the command: echo ready' }],
    actions: [BASH],
    cacheKey: randomUUID(),
    signal,
  });
  if (result.kind !== 'reply')
    return failure(
      `${model.name}: ${result.message}`,
      result.kind === 'failed' ? result.remedy : REMEDIES.request,
    );

  const { calls, cutOff, text, usage } = result.reply;
  if (!calls.some(isWellFormed)) {
    if (cutOff)
      return failure(`${model.name} was cut off before its call.`, 'Raise FIXWRIGHT_OUTPUT_TOKENS.');
    const said = calls[0] ? `${calls[0].name} ${calls[0].arguments}` : text;
    return failure(
      `${model.name} made no valid call. It said: ${oneLine(said, 100) || 'nothing'}`,
      NEEDS_CALLS,
    );
  }
  const message = `${model.name} made a call in ${duration(Date.now() - startedMs)}, for ${costOf(usage)}.`;
  return usage.usd === null
    ? caution(message, `Set ${priceVariable}, or no limit in dollars applies to it.`)
    : ok(message);
}

function isWellFormed(call: Call): boolean {
  const given = tryJson(call.arguments) as { command?: unknown } | null | undefined;
  return call.name === BASH.name && typeof given?.command === 'string';
}
