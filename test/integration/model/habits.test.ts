// What single providers do, beyond the suite that all of them pass.
import { noAction } from '../../../src/agent/prompts/notices.ts';
import type { Message } from '../../../src/model/model.ts';
import { remedyFor } from '../../../src/model/remedies.ts';
import { ollama, PROVIDERS } from '../../support/model/providers.ts';
import { after, ask, events, OPENING, raw, replyTo, scripted, standIn } from './harness.ts';

const LIST = { name: 'bash', args: { command: 'ls' } };
const CALL = { calls: [LIST] };
const DONE = { text: 'Done.' };
const REMINDER: Message = { role: 'user', text: 'Little budget is left.' };

test("DeepSeek's empty reasoning is sent back, empty", async () => {
  const { model, requests, refusals } = await standIn(PROVIDERS.DeepSeek, [CALL, DONE]);
  await replyTo(model, after(await replyTo(model)));
  expect(requests[1]?.body.messages).toMatchObject([{}, {}, { reasoning_content: '' }, {}]);
  expect(refusals).toEqual([]);
});

test.each(['mistral-medium-latest', 'our-alias'])(
  'Mistral, named %s, gets a reminder after a result',
  async (name) => {
    const { model, requests } = await standIn(PROVIDERS.Mistral, [CALL, DONE], { name });
    await replyTo(model, [...after(await replyTo(model)), REMINDER, REMINDER]);
    expect(requests[1]?.messages.slice(2)).toEqual([
      { role: 'result', text: 'ok' },
      { role: 'assistant', text: 'I have read the results.' },
      { role: 'user', text: `${REMINDER.text}\n\n${REMINDER.text}` },
    ]);
  },
);

describe("a call that the server cannot read is the model's fault", () => {
  const message = 'tool call validation failed: `/command`: expected string';
  // The model's own words must not be taken for the server's.
  const written = '{"name": "bash", "arguments": {"command": ["grep", "insufficient_quota"]}}';
  const error = {
    message,
    type: 'invalid_request_error',
    code: 'tool_use_failed',
    failed_generation: written,
  };

  test.each([false, true])('at Groq, inside a stream: %s', async (isInStream) => {
    const { model } = await standIn(PROVIDERS.Groq, [{ status: 400, error, isInStream }, DONE], {
      price: { input: 1, cachedInput: 1, output: 1 },
    });
    const reply = await replyTo(model);
    expect(reply).toMatchObject({ text: written, calls: [], callError: expect.stringContaining(message) });
    expect(noAction(reply)).toContain(message);
    expect(reply.usage.usd).toBeGreaterThan(0);
    expect(await replyTo(model, after(reply))).toMatchObject(DONE);
  });

  test('at Ollama, which gives it a 500', async () => {
    const refusal = {
      status: 500,
      error: { message: "error parsing tool call: raw='{', err=unexpected end" },
    };
    const { model } = await standIn(PROVIDERS.Ollama, [refusal]);
    expect(await replyTo(model)).toMatchObject({
      calls: [],
      callError: expect.stringContaining('unexpected end'),
    });
  });
});

test("Qwen3-Coder's call in tags is run, and goes back as a proper call", async () => {
  const text = 'Looking.\n<function=bash>\n<parameter=command>\nls\n</parameter>\n</function>\n</tool_call>';
  const { model, requests } = await standIn(PROVIDERS.Ollama, [{ text }, DONE]);
  const reply = await replyTo(model);
  await replyTo(model, after(reply));
  expect(reply).toMatchObject({ text: 'Looking.', calls: [{ name: 'bash', arguments: '{"command":"ls"}' }] });
  expect(requests[1]?.body.messages).toMatchObject([
    {},
    {},
    { tool_calls: [{ function: { name: 'bash' } }] },
    {},
  ]);
});

test.each(['chat', 'responses'] as const)(
  "gpt-oss's markup is taken off a call's name, on %s",
  async (api) => {
    const names = ['bash<|channel|>commentary', 'functions.bash', 'bash <|constrain|>json'];
    const { model, requests } = await scripted([{ calls: names.map((name) => ({ ...LIST, name })) }, DONE], {
      api,
    });
    const reply = await replyTo(model);
    await replyTo(model, after(reply));
    expect(reply.calls.map(({ name }) => name)).toEqual(['bash', 'bash', 'bash']);
    expect(JSON.stringify(requests[1]?.body)).not.toContain('commentary');
  },
);

describe('a reasoning model that takes no tools on Chat Completions', () => {
  test('is asked through Responses from then on, by conversations that began together too', async () => {
    const { model, requests, refusals } = await standIn(PROVIDERS.Azure, () => CALL, {
      reasoningEffort: 'high',
    });
    const [reply] = await Promise.all([replyTo(model), replyTo(model)]);
    await replyTo(model, after(reply));
    expect(requests).toMatchObject(
      Array(3).fill({ api: 'responses', body: { reasoning: { effort: 'high' } } }),
    );
    expect(refusals).toHaveLength(2);
  });

  test('stops with the reason where the server has no Responses API', async () => {
    const { model } = await standIn(PROVIDERS.Azure, [
      { status: 404, error: { message: 'Resource not found' } },
    ]);
    expect(await ask(model)).toMatchObject({
      remedy: expect.stringContaining('only through the Responses API'),
    });
  });
});

test.each([
  ['cyber_policy', 'usage policy'],
  ['bio_policy', 'usage policy'],
  ['misalignment_policy_violation', 'usage policy'],
  ['data_residency_mismatch', 'region'],
  ['image_too_large', 'images'],
])('a response that failed with %s is final, and explained', async (code, remedy) => {
  const failed = { type: 'response.failed', response: { error: { code, message: 'Stopped.' } } };
  const { model, bodies } = await raw([events([failed])], { api: 'responses' });
  expect(await ask(model)).toEqual({
    kind: 'failed',
    message: 'Stopped.',
    remedy: expect.stringContaining(remedy),
  });
  expect(bodies).toHaveLength(1);
});

describe('Ollama with a window of 4,096 tokens', () => {
  const SMALL = ollama(4096);
  const words = (tokens: number): string => 'word'.repeat(tokens);
  const CUT = {
    kind: 'failed',
    message: expect.stringContaining('cut the prompt'),
    remedy: expect.stringContaining('OLLAMA_CONTEXT_LENGTH'),
  };

  test.each(['qwen3-coder:30b', 'a-name-without-a-tag'])(
    'is caught cutting the issue, as %s',
    async (name) => {
      const { model } = await standIn(SMALL, [CALL], { name });
      expect(await ask(model, [{ role: 'user', text: words(5000) }])).toEqual(CUT);
    },
  );

  test('is caught in the very step in which it drops a short issue', async () => {
    const { model } = await standIn(SMALL, () => CALL);
    const instructions = words(2000);
    let messages: Message[] = [{ role: 'user', text: words(500) }];
    const kinds = [];
    for (let step = 0; step < 4; step++) {
      const result = await ask(model, messages, { instructions });
      kinds.push(result.kind);
      if (result.kind !== 'reply') break;
      const { reply } = result;
      const output: Message = { role: 'result', callId: reply.calls[0]!.id, text: words(500) };
      messages = [...messages, { role: 'assistant', reply }, output];
    }
    expect(kinds).toEqual(['reply', 'reply', 'reply', 'failed']);
  });

  test('is not blamed for a history that was compacted', async () => {
    const { model } = await standIn(SMALL, () => CALL);
    const reply = await replyTo(model, [{ role: 'user', text: words(3500) }]);
    expect(await ask(model, after(reply, [{ role: 'user', text: words(1500) }]))).toMatchObject({
      kind: 'reply',
    });
  });

  test('gets max_tokens once a reply has shown what it is', async () => {
    const { model, requests } = await standIn(SMALL, () => DONE, { name: 'our-alias', maxOutputTokens: 99 });
    await replyTo(model, OPENING);
    await replyTo(model, OPENING);
    expect(requests[1]?.body.max_tokens).toBe(99);
  });
});

test("Claude's name sent to OpenAI is answered with the settings for Claude", () => {
  expect(remedyFor('model', { api: 'responses', name: 'claude-sonnet-5-5' })).toContain('API=messages');
});
