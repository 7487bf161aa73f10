// One suite, run against the stand-in for each provider.
import type { Image } from '../../../src/events/image.ts';
import { chatAdapter } from '../../../src/model/chat-adapter.ts';
import { expectedHabits } from '../../../src/model/habits.ts';
import { historyFor } from '../../../src/model/history.ts';
import type { Message } from '../../../src/model/model.ts';
import { PROVIDERS } from '../../support/model/providers.ts';
import { readRequest } from '../../support/model/request.ts';
import { after, ask, OPENING, replyTo, requestOf, standIn } from './harness.ts';

const LIST = { name: 'bash', args: { command: 'ls' } };
const LOOK = {
  text: 'Looking.',
  reasoning: 'First look.',
  calls: [LIST, { name: 'bash', args: { command: 'pwd' } }],
};
const DONE = { text: 'Done.' };
const REMINDER: Message = { role: 'user', text: 'Little budget is left.' };

function image(content: string): Image {
  return { mediaType: 'image/png', width: 1, height: 1, data: Buffer.from(content).toString('base64') };
}

/** A history to which every provider has added a step with calls, and a reminder. */
async function historyOfAll(): Promise<Message[]> {
  let messages = OPENING;
  for (const provider of Object.values(PROVIDERS)) {
    const { model } = await standIn(provider, [LOOK]);
    messages = [...after(await replyTo(model, messages), messages), REMINDER];
  }
  return messages;
}

let sharedHistory: Message[];
beforeAll(async () => {
  sharedHistory = await historyOfAll();
});

describe.each(Object.entries(PROVIDERS))('%s', (_name, provider) => {
  test('plays a conversation with calls, reminders and faulty replies', async () => {
    const script = [
      LOOK,
      { calls: [LIST] },
      { calls: [{ name: 'a b', args: '{"path":"a' }], cutOff: true },
      {},
      { reasoning: 'Only thought.' },
      LOOK,
      DONE,
    ];
    const { model, requests, refusals } = await standIn(provider, script);
    let messages = OPENING;
    const replies = [];
    while (replies.length < script.length) {
      const reply = await replyTo(model, messages);
      replies.push(reply);
      messages = [...after(reply, messages), REMINDER];
    }

    expect(replies).toMatchObject([
      { text: 'Looking.', calls: [{ arguments: '{"command":"ls"}' }, { arguments: '{"command":"pwd"}' }] },
      { calls: [{ name: 'bash' }], cutOff: false, usage: { estimated: false } },
      { calls: [{ arguments: '{"path":"a' }], cutOff: true },
      { text: '', calls: [] },
      { text: '', calls: [] },
      { calls: [{ name: 'bash' }, { name: 'bash' }] },
      DONE,
    ]);
    const seen = requests.at(-1)!.messages;
    expect(seen.filter(({ role }) => role === 'result')).toHaveLength(6);
    expect(seen.filter(({ role, text }) => role === 'user' && text.includes(REMINDER.text))).toHaveLength(6);
    // A habit is learned from one refusal, and kept.
    expect(refusals).toEqual([...new Set(refusals)]);
  });

  test('is sent each prompt as an extension of the last, so that its cache holds', async () => {
    const { model, requests } = await standIn(provider, () => LOOK);
    let messages = OPENING;
    for (let step = 0; step < 4; step++)
      messages = [...after(await replyTo(model, messages), messages), REMINDER];
    const prompts = requests.map(({ body }) =>
      JSON.stringify([body.tools, body.messages ?? body.input], (key, value) =>
        key === 'cache_control' ? undefined : value,
      ),
    );
    for (const [index, prompt] of prompts.slice(1).entries()) {
      const before = prompts[index]!.slice(0, -']]'.length);
      expect(prompt.slice(0, before.length)).toBe(before);
    }
  });

  test('takes over a history that all providers have added to', async () => {
    const { model, requests } = await standIn(provider, [LOOK, DONE]);
    const reply = await replyTo(model, sharedHistory);
    expect(await replyTo(model, after(reply, sharedHistory))).toMatchObject(DONE);
    expect(requests[0]?.messages.filter(({ role }) => role === 'result')).toHaveLength(20);
  });

  test(`${provider.takesImages ? 'is shown' : 'says at once that it takes no'} images, in results too`, async () => {
    const { model, requests } = await standIn(provider, [LOOK, DONE]);
    const reply = await replyTo(model);
    const images = ['first', 'second', 'third'].map(image);
    const result = await ask(model, [
      ...OPENING,
      { role: 'assistant', reply },
      { role: 'result', callId: reply.calls[0]!.id, text: 'A plot.', images: [images[0]!] },
      { role: 'result', callId: reply.calls[1]!.id, text: '', images: [images[1]!] },
      { role: 'user', text: 'A screenshot.', images: [images[2]!] },
    ]);
    expect({ result, shown: requests[1]?.images }).toEqual(
      provider.takesImages
        ? { result: expect.objectContaining({ kind: 'reply' }), shown: images.map(({ data }) => data) }
        : {
            result: {
              kind: 'failed',
              message: expect.any(String),
              remedy: expect.stringContaining('images'),
            },
          },
    );
  });

  const { badKey, overflow } = provider;
  if (badKey) {
    test('names the variable of a wrong key', async () => {
      const { model } = await standIn(provider, [badKey]);
      const variable = provider.settings.api === 'messages' ? 'ANTHROPIC_API_KEY' : 'OPENAI_API_KEY';
      expect(await ask(model)).toEqual({
        kind: 'failed',
        message: `${badKey.status} ${(badKey.error as { message: string }).message}`,
        remedy: expect.stringContaining(`Set ${variable}`),
      });
    });
  }
  if (overflow) {
    test('reports a prompt that is too long as an overflow', async () => {
      const { model } = await standIn(provider, [overflow]);
      expect(await ask(model)).toMatchObject({ kind: 'overflow' });
    });
  }

  test('is waited for while it limits the rate or is down', async () => {
    const limited = { status: 429, error: { message: 'Slow down.' }, headers: { 'retry-after-ms': '7' } };
    const { model } = await standIn(provider, [limited, { status: 503, error: { message: 'Down.' } }, DONE]);
    const reasons: string[] = [];
    const result = await ask(model, OPENING, { onWait: (reason) => reasons.push(reason) });
    expect(result).toMatchObject({ reply: DONE });
    expect(reasons).toEqual(['429 Slow down.', '503 Down.']);
  });

  test('gets the limit on a reply under the name that it reads', async () => {
    const { model, requests } = await standIn(provider, [LOOK, DONE], { maxOutputTokens: 99 });
    // DeepSeek ignores the other name. Behind a proxy, only its refusal of another's reply gives it away.
    await replyTo(model, sharedHistory);
    expect(requests[0]?.body[provider.outputLimit]).toBe(99);
  });
});

// Azure is left out: it refuses one request, since a deployment's name does not tell which API its model needs.
test.each(['Gemini', 'OpenRouter', 'DeepSeek', 'Mistral', 'Groq', 'vLLM', 'Ollama'] as const)(
  'a request for %s at its own address is right the first time',
  (name) => {
    const { settings, behaviour, outputLimit } = PROVIDERS[name];
    const habits = expectedHabits(settings);
    const others = sharedHistory.map((message): Message =>
      message.role === 'assistant' && message.reply.native?.model === settings.name
        ? { ...message, reply: { ...message.reply, native: undefined } }
        : message,
    );
    const request = requestOf(historyFor(others, settings, habits));
    const body = chatAdapter.body(request, { ...settings, maxOutputTokens: 99 }, habits);
    expect(behaviour().refuse?.(readRequest('chat', JSON.stringify(body), {}))).toBeUndefined();
    expect(body).toHaveProperty(outputLimit, 99);
  },
);
