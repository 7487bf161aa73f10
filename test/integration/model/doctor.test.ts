import { checkModels } from '../../../src/cli/doctor/check-model.ts';
import type { ModelSettings } from '../../../src/model/model.ts';
import { STRIPES } from '../../support/images.ts';
import { ollama, PROVIDERS, type Provider } from '../../support/model/providers.ts';
import { startModelServer, type Responder, type SeenRequest } from '../../support/model/server.ts';
import { bash, step } from '../../support/replies.ts';

/** Does as it is asked, from what the request holds. */
const obey = ({ instructions, messages, images }: SeenRequest) => {
  if (images.includes(STRIPES.toString('base64'))) return step(bash('echo Yellow, blue, red and green'));
  const codes = `${instructions} ${messages[0]?.text}`.match(/(?<=code is )\d+/g) ?? [];
  return step(bash(`echo ${messages.length === 1 ? 'ready' : codes.join(' ')}`));
};

async function doctor(provider: Provider, more: Partial<ModelSettings> = {}, answer: Responder = obey) {
  const server = await startModelServer(answer, provider.behaviour());
  try {
    const baseUrl = provider.settings.api === 'messages' ? server.origin : server.url;
    const settings = { ...provider.settings, apiKey: 'key', baseUrl, ...more };
    const pending = Object.entries(checkModels(settings, new AbortController().signal));
    const checks = await Promise.all(pending.map(async ([name, found]) => [name, await found] as const));
    return { checks: Object.fromEntries(checks), requests: server.requests };
  } finally {
    await server.close();
  }
}

const finding = (status: string, message: string, remedy?: string) => ({
  status,
  message: expect.stringContaining(message),
  ...(remedy && { remedy: expect.stringContaining(remedy) }),
});
const KNOWN = { price: { input: 1, cachedInput: 0.1, output: 4 }, contextTokens: 32_768 };

test.each(Object.entries(PROVIDERS))('%s gets through three turns', async (_, provider) => {
  const { checks, requests } = await doctor(provider, KNOWN);
  expect(requests).toHaveLength(3);
  expect(checks).toMatchObject({
    model: finding('ok', 'made a call in each of 3 turns'),
    'model-images': provider.takesImages
      ? finding('ok', 'named the colours')
      : finding('warning', 'refused an image', 'FIXWRIGHT_MODEL_IMAGES=false'),
    'model-window': finding('ok', 'taken to be 32,768 tokens'),
  });
});

test("the second turn ends in a reminder straight after a call's result, and a refusal of it is a failure", async () => {
  const refuse: Responder = (request) => {
    const roles = request.messages.map(({ role }) => role).join();
    return roles.endsWith('result,user') ? { status: 400, error: { message: 'Odd order.' } } : obey(request);
  };
  const { checks } = await doctor(PROVIDERS.OpenAI, {}, refuse);
  expect(checks).toMatchObject({
    model: finding('failed', 'after a call and a reminder: 400 Odd order.', 'FIXWRIGHT_MODEL'),
    'model-cache': { status: 'skipped' },
    'model-images': { status: 'skipped' },
    'model-window': { status: 'skipped' },
  });
});

test('a later turn with no call is a warning, and the image is still tried', async () => {
  const chat: Responder = (request) => (request.messages.length === 4 ? { text: 'Hello.' } : obey(request));
  const { checks } = await doctor(PROVIDERS.OpenAI, {}, chat);
  expect(checks.model).toEqual(
    finding('warning', 'no valid call after a call and a reminder', 'call functions'),
  );
  expect(checks['model-images']?.status).toBe('ok');
});

test.each<[string, Provider, Partial<ModelSettings>, object]>([
  ['Claude', PROVIDERS.Anthropic, {}, finding('ok', 'came from the cache')],
  ['Claude through a gateway', PROVIDERS.OpenRouter, {}, finding('ok', 'came from the cache')],
  [
    'Claude under an alias',
    PROVIDERS.OpenRouter,
    { name: 'best' },
    finding('warning', 'No cached', '"claude"'),
  ],
  ['a local model', PROVIDERS.Ollama, {}, finding('skipped', 'costs only time')],
  ['a tiny window', PROVIDERS.OpenAI, { contextTokens: 1500 }, finding('skipped', 'too few to be cached')],
])('the cache of %s', async (_, provider, settings, expected) => {
  expect((await doctor(provider, settings)).checks['model-cache']).toEqual(expected);
});

test('a server that drops the image and the start of the prompt in silence gets warnings', async () => {
  const { checks } = await doctor(PROVIDERS.OpenAI, {}, (request) => ({
    ...obey({ ...request, instructions: '', images: [] }),
    omitUsage: true,
  }));
  expect(checks).toMatchObject({
    model: { status: 'ok' },
    'model-cache': finding('warning', 'no token counts', 'usage'),
    'model-images': finding('warning', 'drop images in silence', 'FIXWRIGHT_MODEL_IMAGES=false'),
    'model-window': finding('warning', 'did not repeat the start', 'FIXWRIGHT_CONTEXT_TOKENS'),
  });
});

test('no image is sent when they are turned off', async () => {
  const { checks, requests } = await doctor(PROVIDERS.OpenAI, { seesImages: false });
  expect(checks['model-images']).toEqual(finding('skipped', 'FIXWRIGHT_MODEL_IMAGES'));
  expect(requests.map(({ images }) => images)).toEqual([[], [], []]);
});

describe('the window', () => {
  test('fails where the prompt is cut, and the calls are still checked', async () => {
    const { checks } = await doctor(ollama(4096), KNOWN);
    expect(checks['model-window']).toEqual(finding('failed', 'cut the prompt', 'OLLAMA_CONTEXT_LENGTH'));
    expect(checks.model?.status).toBe('ok');
  });

  test('fails where the prompt is refused', async () => {
    const small: Responder = (request) =>
      request.instructions.length > 16_000 ? PROVIDERS.vLLM.overflow! : obey(request);
    const { checks } = await doctor(PROVIDERS.vLLM, {}, small);
    expect(checks['model-window']).toEqual(
      finding('failed', 'maximum context length', 'FIXWRIGHT_CONTEXT_TOKENS'),
    );
  });

  test('passes where it is small and the settings say so', async () => {
    const { checks } = await doctor(ollama(4096), { contextTokens: 4096 });
    expect(checks['model-window']).toEqual(finding('ok', '4,096 tokens'));
  });

  test('gets a warning where its size is unknown', async () => {
    const { checks } = await doctor(ollama());
    expect(checks['model-window']).toEqual(finding('warning', 'unknown', 'FIXWRIGHT_CONTEXT_TOKENS'));
  });
});

test('the stronger and the review model are checked too, and their remedies name their own variables', async () => {
  const absent: Responder = (request) =>
    request.body.model === 'large' ? { status: 404, error: { message: 'No such model.' } } : obey(request);
  const { checks } = await doctor(
    PROVIDERS.OpenAI,
    { stronger: { name: 'large' }, reviewer: { name: 'own-small' } },
    absent,
  );
  expect(checks).toMatchObject({
    model: { status: 'ok' },
    'strong-model': finding('failed', 'large: 404', 'Set FIXWRIGHT_STRONG_MODEL'),
    'review-model': finding('warning', 'own-small made a call', 'FIXWRIGHT_REVIEW_PRICE'),
    'review-model-images': { status: 'ok' },
  });
});
