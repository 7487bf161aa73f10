import { caution, failure, failureFrom, ok, skipped, type Diagnosis } from '../../base/diagnosis.ts';
import { count, duration, oneLine } from '../../base/text.ts';
import type { ModelReply } from '../../events/model-reply.ts';
import { addUsage, NO_USAGE } from '../../events/round-state.ts';
import { cacheAdvice, leastCachedTokens } from '../../model/cache-watch.ts';
import { createModel } from '../../model/create-model.ts';
import { expectedHabits } from '../../model/habits.ts';
import { settingsOfOther, type Model, type ModelSettings } from '../../model/model.ts';
import { REMEDIES } from '../../model/remedies.ts';
import { costOf } from '../../render/spending.ts';
import { NO_MODEL } from '../../round/context.ts';
import { COLOURS, commandOf, playTrial, type ModelTrial } from './model-trial.ts';

/** A diagnosis reports a busy or silent server instead of waiting for it. */
const PATIENCE = { rateLimitMs: 5000, outageMs: 2000, firstContactMs: 2000, stallMs: 300_000 };
const NEEDS_CALLS =
  'Set FIXWRIGHT_MODEL to one that can call functions. vLLM also needs --enable-auto-tool-choice and --tool-call-parser, and older llama.cpp --jinja.';
/** What follows a fault in a sentence, by the turn's index. */
const TURNS = ['', ' after a call and a reminder', ' in its third turn'];
const CUT_SHORT = skipped('The conversation ended before this could be tried.');

/** The variables that choose each model and its price, by the name of its check. */
const VARIABLES = {
  model: { name: 'FIXWRIGHT_MODEL', price: 'FIXWRIGHT_PRICE' },
  'strong-model': { name: 'FIXWRIGHT_STRONG_MODEL', price: 'FIXWRIGHT_STRONG_PRICE' },
  'review-model': { name: 'FIXWRIGHT_REVIEW_MODEL', price: 'FIXWRIGHT_REVIEW_PRICE' },
};
type CheckName = keyof typeof VARIABLES;

interface Played extends ModelTrial {
  check: CheckName;
  model: Model;
  settings: ModelSettings;
  durationMs: number;
}

/** One conversation with each model that is configured, which gives four checks. */
export function checkModels(
  settings: ModelSettings | undefined,
  signal: AbortSignal,
  modelProblem?: string,
): Record<string, Promise<Diagnosis>> {
  if (modelProblem)
    return { model: Promise.resolve(failure(modelProblem, 'Correct this, or set another model.')) };
  if (!settings) return { model: Promise.resolve(failureFrom(NO_MODEL, '')) };
  const { stronger, reviewer } = settings;
  return {
    ...checkModel('model', settings, signal),
    ...(stronger && checkModel('strong-model', settingsOfOther(settings, stronger), signal)),
    ...(reviewer && checkModel('review-model', settingsOfOther(settings, reviewer), signal)),
  };
}

function checkModel(
  check: CheckName,
  settings: ModelSettings,
  signal: AbortSignal,
): Record<string, Promise<Diagnosis>> {
  const model = createModel(settings, PATIENCE);
  const startedMs = Date.now();
  const played = playTrial(model, signal).then((trial) => ({
    ...trial,
    check,
    model,
    settings,
    durationMs: Date.now() - startedMs,
  }));
  return {
    [check]: played.then(judgeCalls),
    [`${check}-cache`]: played.then(judgeCache),
    [`${check}-images`]: played.then(judgeImages),
    [`${check}-window`]: played.then(judgeWindow),
  };
}

function judgeCalls({ check, model, replies, refusal, durationMs }: Played): Diagnosis {
  const variables = VARIABLES[check];
  const forThisModel = (remedy: string): string => remedy.replace(/\bFIXWRIGHT_MODEL\b/g, variables.name);
  if (refusal) {
    const remedy = refusal.kind === 'failed' ? refusal.remedy : REMEDIES.request;
    // A round waits for a server that has answered before, where a diagnosis does not.
    const isBusy = refusal.kind === 'failed' && refusal.outage !== undefined && replies.length > 0;
    const report = isBusy ? caution : failure;
    return report(`${model.name}${TURNS[replies.length]}: ${refusal.message}`, forThisModel(remedy));
  }

  const turn = replies.findIndex((reply) => commandOf(reply) === undefined);
  const faulty = replies[turn];
  if (faulty) {
    // A round goes on after a reply without a call, so a model that has made one is not unusable.
    const report = turn === 0 ? failure : caution;
    if (faulty.cutOff)
      return report(`${model.name} was cut off before its call.`, 'Raise FIXWRIGHT_OUTPUT_TOKENS.');
    return report(
      `${model.name} made no valid call${TURNS[turn]}. It said: ${quoted(faulty)}`,
      forThisModel(NEEDS_CALLS),
    );
  }

  const usage = replies.map((reply) => reply.usage).reduce(addUsage, NO_USAGE);
  const message = `${model.name} made a call in each of ${count(replies.length, 'turn')}, in ${duration(durationMs)}, for ${costOf(usage)}.`;
  return usage.usd === null
    ? caution(message, `Set ${variables.price}, or no limit in dollars applies to it.`)
    : ok(message);
}

function judgeCache({ settings, replies }: Played): Diagnosis {
  const [first, ...later] = replies.map(({ usage }) => usage);
  if (!first || later.length === 0) return CUT_SHORT;
  const hit = later.findLast(({ cachedTokens }) => cachedTokens > 0);
  if (hit)
    return ok(
      `${count(hit.cachedTokens, 'token')} of a prompt of ${count(hit.inputTokens, 'token')} came from the cache.`,
    );
  if (first.estimated)
    return caution(
      'The server reports no token counts, so its cache cannot be seen, and every token is charged in full.',
      "Turn on the server's or the gateway's report of usage in streamed replies.",
    );

  const habits = expectedHabits(settings);
  if (first.inputTokens < leastCachedTokens(habits))
    return skipped(`The prompt had only ${count(first.inputTokens, 'token')}, too few to be cached.`);
  const message = `No cached tokens were reported, although a prefix of ${count(first.inputTokens, 'token')} was repeated.`;
  if (habits.isSelfHosted || first.usd === 0)
    return skipped(`${message} On your own server that costs only time.`);
  return caution(`${message} Each step would pay for its whole history.`, cacheAdvice(settings, habits));
}

function judgeImages({ check, model, replies, imageRefusal }: Played): Diagnosis {
  if (model.seesImages === false) return skipped('FIXWRIGHT_MODEL_IMAGES is false, so none is sent.');
  const reply = replies[2];
  if (!reply) return CUT_SHORT;
  const remedy = `Set ${VARIABLES[check].name} to a model with vision, or FIXWRIGHT_MODEL_IMAGES=false to send no image to any model.`;
  if (imageRefusal)
    return caution(
      `The server refused an image, so rounds will go on without them: ${oneLine(imageRefusal.message, 200)}`,
      remedy,
    );
  if (new RegExp(COLOURS.join('.*'), 'is').test(wordsOf(reply)))
    return ok("It named the colours of an image in a call's result.");
  return caution(
    `It did not name an image's colours, so the server may drop images in silence. It said: ${quoted(reply)}`,
    remedy,
  );
}

function judgeWindow({ check, model, replies, codes, overflow }: Played): Diagnosis {
  const { contextTokens } = model;
  const isMain = check === 'model';
  const enlarge =
    "Give the model a larger window on its server, such as OLLAMA_CONTEXT_LENGTH=32768 or llama.cpp's -c 32768.";
  const remedy = isMain ? `${enlarge} Set FIXWRIGHT_CONTEXT_TOKENS to the window that it has.` : enlarge;
  if (overflow)
    return failure(`The server cannot hold a prompt as short as a round's: ${overflow.message}`, remedy);
  const reply = replies[1];
  if (!reply) return CUT_SHORT;
  if (!codes.every((code) => wordsOf(reply).includes(code)))
    return caution(
      `It did not repeat the start of the prompt, which the server may have cut off. It said: ${quoted(reply)}`,
      remedy,
    );

  const held = `It repeated the start of a prompt of ${count(reply.usage.inputTokens, 'token')}.`;
  if (contextTokens)
    return ok(`${held} The window is taken to be ${count(contextTokens, 'token')}, which was not tried.`);
  const message = `${held} Its window is unknown, so a history is shortened only once the server refuses it.`;
  return isMain
    ? caution(message, 'Set FIXWRIGHT_CONTEXT_TOKENS to the window that the server gives it.')
    : ok(message);
}

/** All that the reply says, in its text and in its calls. */
function wordsOf({ text, calls }: ModelReply): string {
  return [text, ...calls.map((call) => call.arguments)].join('\n');
}

function quoted({ text, calls: [call], callError }: ModelReply): string {
  return oneLine(call ? `${call.name} ${call.arguments}` : text || (callError ?? ''), 100) || 'nothing';
}
