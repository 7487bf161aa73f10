import fc from 'fast-check';
import { createModel } from '../../../src/model/create-model.ts';
import { withoutMarks } from '../../support/model/marked-cache.ts';
import type { ScriptedReply } from '../../support/model/server.ts';
import { after, API_KEY, ask, modelAt, OPENING, replyTo, scripted } from './harness.ts';

const LIST = { name: 'bash', args: { command: 'ls' } };
const DONE = { text: 'Done.' };

describe.each(['responses', 'chat', 'messages'] as const)('a model over the %s API', (api) => {
  const variables = api === 'messages' ? 'ANTHROPIC' : 'OPENAI';

  describe('replies', () => {
    test('gives text, reasoning and calls from a stream', async () => {
      const calls = [LIST, { name: 'edit', args: { path: 'café 😀' } }];
      const { model, requests } = await scripted([{ text: 'Looking.', reasoning: 'First look.', calls }], {
        api,
      });
      expect(await replyTo(model)).toMatchObject({
        text: 'Looking.',
        reasoning: 'First look.',
        cutOff: false,
        calls: [
          { name: 'bash', arguments: '{"command":"ls"}' },
          { name: 'edit', arguments: '{"path":"café 😀"}' },
        ],
        usage: { estimated: false },
      });
      expect(requests[0]).toMatchObject({
        api,
        instructions: 'Be careful.',
        actions: ['bash'],
        messages: OPENING,
        headers: { authorization: `Bearer ${API_KEY}` },
        body: {
          model: 'gpt-5',
          stream: true,
          ...(api !== 'messages' && { store: false, prompt_cache_key: 'round-1' }),
        },
      });
    });

    test('sends no authorization when there is no key', async () => {
      const { model, requests } = await scripted([DONE], { api, apiKey: undefined });
      await replyTo(model);
      expect(requests[0]?.headers.authorization).toBeUndefined();
    });

    test('marks a reply that was cut off, and keeps its broken arguments out of the history', async () => {
      const script = [{ calls: [{ name: 'edit', args: '{"path":"a' }], cutOff: true }, DONE];
      const { model, requests } = await scripted(script, { api });
      const reply = await replyTo(model);
      expect(reply).toMatchObject({ cutOff: true, calls: [{ arguments: '{"path":"a' }] });
      await replyTo(model, after(reply));
      expect(JSON.stringify(requests[1]?.body)).toContain(
        api === 'messages' ? '"input":{}' : '"arguments":"{}"',
      );
    });

    test('sends half a surrogate pair as a replacement character', async () => {
      const { model, requests } = await scripted([DONE], { api });
      await replyTo(model, [{ role: 'user', text: '😀 \ud83d' }]);
      expect(requests[0]?.messages[0]?.text).toBe('😀 \uFFFD');
    });
  });

  describe('history', () => {
    const anyReply = fc.record(
      {
        text: fc.string({ unit: 'grapheme' }),
        reasoning: fc.string(),
        cutOff: fc.boolean(),
        calls: fc.array(
          fc.record({ name: fc.string(), args: fc.oneof(fc.string(), fc.json(), fc.constant(LIST.args)) }),
          {
            maxLength: 3,
          },
        ),
      },
      { requiredKeys: [] },
    );

    test('stays valid, and each request extends the last byte for byte, whatever the model says', async () => {
      const replies = [{}, { reasoning: 'Only thought.' }, ...fc.sample(anyReply, { seed: 1, numRuns: 60 })];
      const { model, requests } = await scripted(replies, { api });
      let messages = OPENING;
      while (requests.length < replies.length) messages = after(await replyTo(model, messages), messages);

      const bodies = requests.map(({ body }) => withoutMarks(body));
      for (const [index, body] of bodies.slice(1).entries()) {
        const before = bodies[index]!.slice(0, -']}'.length);
        expect(body.slice(0, before.length)).toBe(before);
      }
    });

    test.each(['the other API', 'no native form'])('is usable when made with %s', async (origin) => {
      const script = [
        { text: 'Looking.', reasoning: 'Hm.', calls: [LIST, { name: 'a b', args: '{' }] },
        {},
        DONE,
      ];
      const { model, url, requests } = await scripted(script, { api });
      const other = modelAt(url, { api: api === 'chat' ? 'responses' : 'chat' });
      let messages = OPENING;
      for (let step = 0; step < 2; step++) {
        const reply = await replyTo(other, messages);
        messages = after(origin === 'no native form' ? { ...reply, native: undefined } : reply, messages);
      }
      await replyTo(model, messages);
      expect(requests[2]?.messages.map(({ role, text }) => `${role}: ${text}`)).toEqual([
        'user: Fix the bug.',
        'assistant: Looking.',
        'result: ok',
        'result: ok',
        'assistant: (no reply)',
        'user: Go on.',
      ]);
    });
  });

  describe('refusals', () => {
    test.each([
      ['OpenAI', 400, { code: 'context_length_exceeded', message: 'Too long.' }],
      ['vLLM', 400, { message: "This model's maximum context length is 4096 tokens." }],
      ['llama.cpp', 500, { type: 'exceed_context_size_error', message: 'Too long.' }],
      ['Anthropic', 400, { message: 'prompt is too long: 210000 tokens > 200000 maximum' }],
      [
        'Gemini',
        400,
        { message: 'The input token count (9) exceeds the maximum number of tokens allowed (8).' },
      ],
      [
        'a gateway',
        400,
        { message: 'Provider returned error', metadata: { raw: 'context_length_exceeded' } },
      ],
      ['a proxy', 413, { message: 'Payload Too Large' }],
      [
        'a small allowance',
        429,
        { code: 'rate_limit_exceeded', message: 'Request too large for gpt-5 on TPM.' },
      ],
    ])('recognises an overflow from %s', async (_server, status, error) => {
      const { model } = await scripted([{ status, error }], { api });
      expect(await ask(model)).toEqual({ kind: 'overflow', message: expect.stringContaining(error.message) });
    });

    test.each([
      [429, { type: 'insufficient_quota', message: 'No quota.' }, 'Add credit'],
      [429, { code: 'project_spend_limit_exceeded', message: 'Limit.' }, 'Add credit'],
      [402, { message: 'No credit.' }, 'Add credit'],
      [401, { message: 'Incorrect API key.' }, `${variables}_API_KEY`],
      [403, { message: 'Not for you.' }, `${variables}_API_KEY`],
      [404, { code: 'model_not_found', message: 'No such model.' }, 'Set FIXWRIGHT_MODEL to'],
      [404, { message: 'Not Found' }, `${variables}_BASE_URL`],
      [400, { code: 'content_filter', message: 'Filtered.' }, 'content filter'],
      [
        400,
        { param: 'reasoning.effort', message: "Unsupported value: 'huge'." },
        'FIXWRIGHT_REASONING_EFFORT',
      ],
      [400, { message: 'Something else.' }, 'FIXWRIGHT_MODEL_API'],
    ])('stops at once on %i %j', async (status, error, remedy) => {
      const { model, requests } = await scripted([{ status, error }], { api });
      expect(await ask(model)).toEqual({
        kind: 'failed',
        message: expect.stringContaining(error.message),
        remedy: expect.stringContaining(remedy),
      });
      expect(requests).toHaveLength(1);
    });

    test('hides the key when the server quotes it', async () => {
      const { model } = await scripted([{ status: 401, error: { message: `Bad key ${API_KEY}` } }], { api });
      expect(await ask(model)).toMatchObject({ message: '401 Bad key [redacted]' });
    });

    test.each(
      {
        chat: ['stream_options', 'prompt_cache_key', 'reasoning_effort', 'store', 'max_completion_tokens'],
        responses: ['prompt_cache_key', 'reasoning', 'include'],
        messages: ['thinking', 'output_config'],
      }[api],
    )('drops %s when the server refuses it, and remembers', async (name) => {
      const refusal = { status: 400, error: { message: `Unrecognized request argument supplied: ${name}` } };
      const options = { api, reasoningEffort: 'low', maxOutputTokens: 99 };
      const { model, requests } = await scripted(({ body }) => (name in body ? refusal : DONE), options);
      await replyTo(model);
      await replyTo(model);
      expect(requests.map(({ body }) => name in body)).toEqual([true, false, false]);
      expect(JSON.stringify(requests[2]?.body)).toContain('_tokens":99');
    });

    test('stops when the server goes on refusing a parameter that was dropped', async () => {
      const param = api === 'messages' ? 'thinking' : 'prompt_cache_key';
      const refusal = { status: 400, error: { param, message: 'Unknown parameter.' } };
      const { model, requests } = await scripted(() => refusal, { api });
      expect(await ask(model)).toMatchObject({ kind: 'failed' });
      expect(requests).toHaveLength(2);
    });
  });

  describe('waiting', () => {
    const limited = (headers: Record<string, string>): ScriptedReply => ({
      status: 429,
      error: { code: 'rate_limit_exceeded', message: 'Slow down.' },
      headers,
    });
    const DOWN = { status: 503, error: { message: 'Overloaded.' } };

    test('waits as long as a rate limit asks, and says so', async () => {
      const script = [limited({ 'retry-after': '0.05' }), limited({ 'retry-after-ms': '20' }), DONE];
      const { model } = await scripted(script, { api });
      const waits: unknown[] = [];
      expect(await ask(model, OPENING, { onWait: (...wait) => waits.push(wait) })).toMatchObject({
        reply: DONE,
      });
      expect(waits).toEqual([
        ['429 Slow down.', 50],
        ['429 Slow down.', 20],
      ]);
    });

    test('does not wait for a limit that lifts tomorrow', async () => {
      const tomorrow = new Date(Date.now() + 86_400_000).toUTCString();
      const { model } = await scripted([limited({ 'retry-after': tomorrow })], { api });
      expect(await ask(model)).toMatchObject({
        kind: 'failed',
        remedy: expect.stringContaining('rate limit'),
      });
    });

    test('bears with an outage only once the server has replied', async () => {
      const { model } = await scripted([DOWN, DONE, DOWN, DOWN, DOWN, DONE], {
        api,
        patience: { firstContactMs: 0 },
      });
      expect(await ask(model)).toMatchObject({ kind: 'failed', message: '503 Overloaded.' });
      await replyTo(model);
      expect(await replyTo(model)).toMatchObject(DONE);
    });

    test("throws the signal's reason during a wait", async () => {
      const { model } = await scripted([limited({ 'retry-after': '600' })], { api });
      const controller = new AbortController();
      const onWait = () => setImmediate(() => controller.abort('stopped'));
      await expect(ask(model, OPENING, { signal: controller.signal, onWait })).rejects.toBe('stopped');
    });

    test("throws the signal's reason during a request", async () => {
      const controller = new AbortController();
      const { model } = await scripted(() => new Promise(() => controller.abort('stopped')), { api });
      await expect(ask(model, OPENING, { signal: controller.signal })).rejects.toBe('stopped');
    });
  });

  describe('cost', () => {
    test('estimates missing usage', async () => {
      const { model } = await scripted([{ omitUsage: true }], { api });
      const { usage } = await replyTo(model);
      expect(usage.estimated).toBe(true);
      expect(Math.min(usage.inputTokens, usage.outputTokens, usage.usd ?? 0)).toBeGreaterThan(0);
    });

    test('has no price or window for an unknown model', async () => {
      const { model } = await scripted([DONE], { api, name: 'our-own-model' });
      expect((await replyTo(model)).usage.usd).toBeNull();
      expect(model.contextTokens).toBeUndefined();
    });

    test('takes the window from the settings, else from the price data', () => {
      expect(createModel({ api, name: 'gpt-5' }).contextTokens).toBe(400_000);
      expect(createModel({ api, name: 'gpt-5', contextTokens: 8000 }).contextTokens).toBe(8000);
    });
  });
});
