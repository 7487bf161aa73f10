import Anthropic from '@anthropic-ai/sdk';
import { jest } from '@jest/globals';
import { createRedactor } from '../../../src/base/redact.ts';
import { type ModelReply, modelReplySchema } from '../../../src/events/model-reply.ts';
import { redactBySchema } from '../../../src/events/redaction.ts';
import type { Message, Model } from '../../../src/model/model.ts';
import { PROVIDERS } from '../../support/model/providers.ts';
import type { ScriptedReply, SeenRequest } from '../../support/model/server.ts';
import {
  after,
  API_KEY,
  ask,
  events,
  modelAt,
  OPENING,
  plain,
  raw,
  replyTo,
  scripted,
  standIn,
} from './harness.ts';

const CLAUDE = { api: 'messages', name: 'claude-sonnet-5-5' } as const;
const LIST = { name: 'bash', args: { command: 'ls' } };
const THINK = { reasoning: 'First look.', text: 'Looking.', calls: [LIST] };
const DONE = { text: 'Done.' };
const LONG_OPENING: Message[] = [{ role: 'user', text: 'Fix the bug. '.repeat(1000) }];

async function play(model: Model, steps: number, opening = LONG_OPENING) {
  let messages = opening;
  const replies: ModelReply[] = [];
  while (replies.length < steps) {
    replies.push(await replyTo(model, messages));
    messages = after(replies.at(-1)!, messages);
  }
  return { messages, usages: replies.map(({ usage }) => usage) };
}

/** The types of the blocks of each reply in a request's history. */
function blocksIn(request: SeenRequest | undefined): string[] {
  const messages = request?.body.messages as { role: string; content: { type: string }[] }[];
  return messages
    .filter(({ role }) => role === 'assistant')
    .map(({ content }) => content.map(({ type }) => type).join(' '));
}

describe('a request', () => {
  test('has the key, the version, thinking and the effort', async () => {
    const { model, requests } = await scripted([THINK], { ...CLAUDE, reasoningEffort: 'low' });
    expect(await replyTo(model)).toMatchObject({ reasoning: 'First look.', text: 'Looking.' });
    expect(requests[0]).toMatchObject({
      instructions: 'Be careful.',
      actions: ['bash'],
      headers: {
        authorization: `Bearer ${API_KEY}`,
        'x-api-key': API_KEY,
        'anthropic-version': expect.any(String),
      },
      body: { thinking: { type: 'adaptive', display: 'summarized' }, output_config: { effort: 'low' } },
    });
  });

  test.each([API_KEY, undefined])(
    'with the key %s takes no credential from the environment',
    async (apiKey) => {
      const env = jest.replaceProperty(process, 'env', {
        ANTHROPIC_API_KEY: 'foreign',
        ANTHROPIC_AUTH_TOKEN: 'foreign',
        ANTHROPIC_CUSTOM_HEADERS: 'Authorization: Bearer foreign\nX-Gateway-Key: foreign',
      });
      try {
        const { model, requests } = await scripted([DONE], { ...CLAUDE, apiKey });
        await replyTo(model);
        expect(JSON.stringify(requests[0]?.headers)).not.toContain('foreign');
        expect(process.env.ANTHROPIC_CUSTOM_HEADERS).toContain('foreign');
      } finally {
        env.restore();
      }
    },
  );

  test.each([
    [{}, 32_000],
    [{ contextTokens: 32_768 }, 8192],
    [{ contextTokens: 32_768, maxOutputTokens: 20_000 }, 20_000],
  ])('with %j limits the reply to %i tokens', async (settings, limit) => {
    const { model, requests } = await scripted([DONE], { ...CLAUDE, ...settings });
    await replyTo(model);
    expect(requests[0]?.body.max_tokens).toBe(limit);
  });

  test('does without the thinking and effort that an older model refuses, but keeps the cache', async () => {
    const options = { ...CLAUDE, name: 'claude-haiku-4-5', reasoningEffort: 'low' };
    const { model, refusals } = await scripted(() => DONE, options);
    const { usages } = await play(model, 2);
    expect(refusals).toHaveLength(2);
    expect(usages[1]?.cachedTokens).toBeGreaterThan(0);
  });

  test('with an effort that does not exist stops, and names the setting', async () => {
    const { model } = await scripted([DONE], { ...CLAUDE, reasoningEffort: 'huge' });
    expect(await ask(model)).toMatchObject({ remedy: expect.stringContaining('FIXWRIGHT_REASONING_EFFORT') });
  });
});

describe.each(['Anthropic', 'OpenRouter'] as const)('the cache at %s', (name) => {
  test.each([1, 25])('serves each prompt to the next step, with %i calls a step', async (calls) => {
    const warnings: string[] = [];
    const reply = { ...THINK, calls: Array(calls).fill(LIST) };
    const { model } = await standIn(PROVIDERS[name], () => reply, {
      onWarning: (text) => warnings.push(text),
    });
    const { usages } = await play(model, 5);
    expect(usages.map(({ cachedTokens }) => cachedTokens)).toEqual([
      0,
      ...usages.slice(0, -1).map(({ inputTokens }) => inputTokens),
    ]);
    expect(warnings).toEqual([]);
  });

  test('serves the instructions to another conversation', async () => {
    const { model } = await standIn(PROVIDERS[name], () => DONE);
    const instructions = 'Be careful. '.repeat(1000);
    await ask(model, OPENING, { instructions });
    const result = await ask(model, [{ role: 'user', text: 'Another bug.' }], { instructions });
    expect(result.kind === 'reply' && result.reply.usage.cachedTokens).toBeGreaterThan(3000);
  });

  test('is priced for what is read and what is written', async () => {
    const price = { input: 1e6, cachedInput: 1e5, output: 0, cacheWrite: 2e6 };
    const { model } = await standIn(PROVIDERS[name], () => THINK, { price });
    const [first, second] = (await play(model, 2)).usages;
    expect(first?.usd).toBeCloseTo(first!.inputTokens * 2);
    expect(second?.usd).toBeCloseTo(
      first!.inputTokens * 0.1 + (second!.inputTokens - first!.inputTokens) * 2,
    );
  });
});

test('the published price counts plain, read and written input, and output', async () => {
  const usage = {
    input_tokens: 1000,
    cache_read_input_tokens: 100_000,
    cache_creation_input_tokens: 10_000,
    output_tokens: 2000,
  };
  const { model } = await raw([plain({ content: [], usage })], { ...CLAUDE, name: 'claude-sonnet-4-6' });
  expect((await replyTo(model)).usage).toEqual({
    inputTokens: 111_000,
    cachedTokens: 100_000,
    outputTokens: 2000,
    estimated: false,
    usd: expect.closeTo(0.001 * 3 + 0.1 * 0.3 + 0.01 * 3.75 + 0.002 * 15, 6),
  });
});

describe('cache marks', () => {
  const isMarked = ({ body }: SeenRequest) => JSON.stringify(body).includes('cache_control');
  const refusing = (message: string) => (request: SeenRequest) =>
    isMarked(request) ? { status: 400, error: { message } } : DONE;

  test.each([
    ['chat', 'messages.0.content.0.cache_control: Extra inputs are not permitted'],
    ['chat', 'messages[0].content must be a string'],
    ['chat', 'Bad request.'],
    ['responses', "Unknown parameter: 'cache_control'."],
    ['messages', 'system.0.cache_control: Extra inputs are not permitted'],
  ] as const)('are dropped for good when a gateway on %s says: %s', async (api, message) => {
    const { model, requests } = await scripted(refusing(message), { api, name: 'bedrock/claude-sonnet-4-6' });
    await play(model, 2);
    expect(requests.map(isMarked)).toEqual([true, false, false]);
  });

  test("are dropped when a gateway refuses their form only in a call's result", async () => {
    const refusal = { status: 400, error: { message: 'Bad request.' } };
    const { model, requests } = await scripted([THINK, refusal, THINK, DONE], { ...CLAUDE, api: 'chat' });
    await play(model, 3);
    expect(requests.map(isMarked)).toEqual([true, true, false, false]);
  });

  test('are kept after a refusal that had another cause', async () => {
    const refusal = { status: 400, error: { message: 'Bad request.' } };
    const { model, requests } = await scripted([refusal, refusal, DONE, refusal], { ...CLAUDE, api: 'chat' });
    const results = [await ask(model), await ask(model), await ask(model)];
    expect(results.map(({ kind }) => kind)).toEqual(['failed', 'reply', 'failed']);
    expect(requests.map(isMarked)).toEqual([true, false, true, true]);
  });

  test("are not sent for another maker's model", async () => {
    const { model, requests } = await scripted([DONE], { api: 'chat', name: 'openai/gpt-5' });
    await replyTo(model);
    expect(requests.map(isMarked)).toEqual([false]);
  });
});

describe('the warning that nothing is cached', () => {
  async function warningsOf(name: string, steps: number, opening?: Message[]): Promise<string[]> {
    const warnings: string[] = [];
    const { model } = await scripted(() => DONE, {
      api: 'chat',
      name,
      onWarning: (text) => warnings.push(text),
    });
    await play(model, steps, opening);
    return warnings;
  }

  test('comes once, in the fourth step, with a remedy', async () => {
    expect(await warningsOf(CLAUDE.name, 3)).toEqual([]);
    expect(await warningsOf(CLAUDE.name, 4)).toHaveLength(1);
    expect(await warningsOf(CLAUDE.name, 8)).toEqual([
      expect.stringMatching(/^claude-sonnet-5-5 has reported no cached input.*ANTHROPIC_API_KEY/),
    ]);
  });

  test('is not given for a model with no price, or for prompts too short to cache', async () => {
    expect(await warningsOf('our-own-model', 5)).toEqual([]);
    expect(await warningsOf(CLAUDE.name, 5, OPENING)).toEqual([]);
    expect(await warningsOf('claude-haiku-4-5', 5)).toEqual([]);
  });
});

describe('thinking', () => {
  const SECRET = 'a-known-secret-value';
  const redactor = createRedactor([SECRET]);
  const logged = (reply: ModelReply): ModelReply =>
    modelReplySchema.parse(
      redactBySchema(modelReplySchema, reply, (text, kind) => redactor.tokens(text, kind)),
    );

  test('goes back with its signature, redacted thinking too, from the log and in a new process', async () => {
    const { model, url, requests, refusals } = await scripted(
      () => ({ ...THINK, hasRedactedThinking: true }),
      CLAUDE,
    );
    const messages = after(logged(await replyTo(model)));
    await replyTo(modelAt(url, CLAUDE), messages);
    expect(blocksIn(requests[1])).toEqual(['thinking redacted_thinking text tool_use']);
    expect(refusals).toEqual([]);
  });

  test('that holds a secret is left out of the log, and later thinking is kept', async () => {
    const token = `sk-ant-api03-${'aB3'.repeat(32)}`;
    const leaky = { reasoning: `It is ${SECRET}.`, calls: [{ name: 'bash', args: { command: token } }] };
    const { model, requests, refusals } = await scripted([leaky, THINK, DONE], CLAUDE);
    const first = after(logged(await replyTo(model)));
    await replyTo(model, after(logged(await replyTo(model, first)), first));
    expect(JSON.stringify(first)).not.toMatch(new RegExp(`${SECRET}|${token}`));
    expect(blocksIn(requests[2])).toEqual(['tool_use', 'thinking text tool_use']);
    expect(refusals).toEqual([]);
  });

  test('of another model is left out', async () => {
    const { model, url, requests, refusals } = await scripted(() => THINK, CLAUDE);
    const { messages } = await play(model, 1);
    await play(modelAt(url, { ...CLAUDE, name: 'claude-opus-5-5' }), 2, messages);
    expect(blocksIn(requests[2])).toEqual(['text tool_use', 'thinking text tool_use']);
    expect(refusals).toEqual([]);
  });

  test('from before a compaction is refused once, and new thinking and the cache then hold', async () => {
    const { model, url, requests, refusals } = await scripted(() => THINK, CLAUDE);
    const { messages } = await play(model, 2);
    const compacted: Message[] = [
      ...LONG_OPENING,
      { role: 'user', text: 'A summary.' },
      ...messages.slice(-2),
    ];
    const next = await play(model, 1, compacted);
    const { usages } = await play(modelAt(url, CLAUDE), 2, next.messages);
    expect(refusals).toEqual([expect.stringContaining('Invalid `signature`')]);
    expect(blocksIn(requests.at(-1))).toEqual([
      'text tool_use',
      'thinking text tool_use',
      'thinking text tool_use',
    ]);
    expect(usages[0]?.cachedTokens).toBe(next.usages[0]?.inputTokens);
  });

  test('that was cut off before its signature is shown but not sent back', async () => {
    const content = [{ type: 'thinking', thinking: 'Hm', signature: '' }];
    const { model } = await raw([plain({ content, stop_reason: 'max_tokens' })], CLAUDE);
    expect(await replyTo(model)).toMatchObject({ reasoning: 'Hm', cutOff: true, native: { items: [] } });
  });
});

describe.each([false, true])('an error, inside a stream: %s', (isInStream) => {
  const failure = (status: number, type: string, message: string, details?: object): ScriptedReply => ({
    status,
    isInStream,
    error: { type, message, details },
  });

  test('of overload is waited out, even before the first reply', async () => {
    const overloaded = failure(529, 'overloaded_error', 'Overloaded');
    const options = { ...CLAUDE, patience: { firstContactMs: 0 } };
    const { model } = await scripted([overloaded, overloaded, DONE], options);
    expect(await replyTo(model)).toMatchObject(DONE);
  });

  test.each([
    [529, 'overloaded_error', 'short of capacity'],
    [500, 'api_error', 'ANTHROPIC_BASE_URL'],
    [429, 'rate_limit_error', 'rate limit'],
  ])('%i that lasts is an outage', async (status, type, remedy) => {
    const patience = { firstContactMs: 0, outageMs: 0, rateLimitMs: 0 };
    const { model } = await scripted([failure(status, type, 'No.')], { ...CLAUDE, patience });
    expect(await ask(model)).toMatchObject({ outage: {}, remedy: expect.stringContaining(remedy) });
  });

  test.each([
    [400, 'invalid_request_error', 'Your credit balance is too low.', undefined, 'behind ANTHROPIC_API_KEY'],
    [429, 'rate_limit_error', 'Limit.', { error_code: 'enforced_spend_limit_reached' }, 'Add credit'],
    [403, 'permission_error', 'Not for you.', undefined, 'ANTHROPIC_API_KEY may use'],
    [404, 'not_found_error', 'model: claude-sonnet-9', undefined, 'Set FIXWRIGHT_MODEL to'],
    [400, 'invalid_request_error', 'Too wide.', { error_code: 'image_dimensions_too_large' }, 'images'],
  ])('%i %s is final: %s', async (status, type, message, details, remedy) => {
    const { model } = await scripted([failure(status, type, message, details)], CLAUDE);
    expect(await ask(model)).toEqual({
      kind: 'failed',
      message: isInStream ? message : `${status} ${message}`,
      remedy: expect.stringContaining(remedy),
    });
  });
});

describe('a stream', () => {
  const START = [
    { type: 'message_start', message: { usage: { input_tokens: 9 } } },
    { type: 'content_block_start', index: 0, content_block: { type: 'text', text: '' } },
    { type: 'content_block_delta', index: 0, delta: { type: 'text_delta', text: 'Done.' } },
  ];
  const ending = (delta: object) => [
    { type: 'message_delta', delta, usage: { input_tokens: null, output_tokens: 2 } },
    { type: 'message_stop' },
  ];

  test.each([
    ['is overloaded midway', events([...START, { type: 'error', error: { type: 'overloaded_error' } }])],
    ['ends early', events(START)],
    ['is reset', events(START, 'reset')],
    ['stalls', events(START, 'hang')],
  ])('that %s is asked for again', async (_name, broken) => {
    const whole = events([...START, ...ending({ stop_reason: 'end_turn' })]);
    const { model, bodies } = await raw([broken, whole], { ...CLAUDE, patience: { stallMs: 300 } });
    expect(await replyTo(model)).toMatchObject({ text: 'Done.', usage: { inputTokens: 9, outputTokens: 2 } });
    expect(bodies.length).toBeGreaterThan(1);
  });

  test('that ends in a refusal is final, and gives the reason', async () => {
    const refusal = {
      stop_reason: 'refusal',
      stop_details: { category: 'cyber', explanation: 'An exploit.' },
    };
    const { model } = await raw([events([...START, ...ending(refusal)])], CLAUDE);
    expect(await ask(model)).toEqual({
      kind: 'failed',
      message: 'The model declined the request (cyber). An exploit.',
      remedy: expect.stringContaining('usage policy'),
    });
  });

  test("of the stand-in satisfies the SDK's own accumulator", async () => {
    const { origin } = await scripted([THINK], CLAUDE);
    const stream = new Anthropic({ baseURL: origin, apiKey: 'none' }).messages.stream({
      model: CLAUDE.name,
      max_tokens: 100,
      messages: [{ role: 'user', content: 'Hello.' }],
    });
    expect((await stream.finalMessage()).content).toMatchObject([
      { thinking: 'First look.', signature: expect.stringMatching(/./) },
      { text: 'Looking.' },
      { name: 'bash', input: { command: 'ls' } },
    ]);
  });
});

test("a proxy's page of error is reported with its status", async () => {
  const { model } = await raw([(response) => response.writeHead(404).end('No such page')], CLAUDE);
  expect(await ask(model)).toEqual({
    kind: 'failed',
    message: expect.stringMatching(/^404 No such page/),
    remedy: expect.stringContaining('ANTHROPIC_BASE_URL'),
  });
});
