import type { ModelSettings } from './part-settings.ts';
import type { Problem } from './problems.ts';
import type { Values, VariableSource } from './variable-source.ts';
import { DEFAULT_MODELS, MODEL_VARIABLES } from './variables.ts';

type ModelValues = Values<typeof MODEL_VARIABLES>;
type Server = Pick<ModelSettings, 'api' | 'baseUrl' | 'apiKey'>;

/** Undefined when no key and no server is set. */
export function readModel(source: VariableSource, problems: Problem[]): ModelSettings | undefined {
  const found: Problem[] = [];
  const values = source.read(MODEL_VARIABLES, found);
  const isSet = (provider: string): boolean =>
    [`${provider}_API_KEY`, `${provider}_BASE_URL`].some((name) => source.get(name) !== undefined);
  const api = values.FIXWRIGHT_MODEL_API;
  const isAnthropic = api === undefined ? !isSet('OPENAI') : api === 'messages';
  // Where OpenAI's variables are the ones in use, Anthropic's may be meant for another program.
  problems.push(...found.filter(({ key }) => isAnthropic || !key?.startsWith('ANTHROPIC_')));

  const provider = isAnthropic ? 'ANTHROPIC' : 'OPENAI';
  if (!isSet(provider)) {
    // One provider's key is never sent to the other's server.
    if (isSet('OPENAI') || isSet('ANTHROPIC')) {
      const remedy = `This API takes ${provider}_API_KEY or ${provider}_BASE_URL. Set one, or remove this setting.`;
      problems.push(source.problem('FIXWRIGHT_MODEL_API', remedy));
    }
    return undefined;
  }
  return {
    ...(isAnthropic ? anthropicServer(values) : openAiServer(values)),
    name: values.FIXWRIGHT_MODEL ?? (isAnthropic ? DEFAULT_MODELS.anthropic : DEFAULT_MODELS.openAi),
    callsAsText: values.FIXWRIGHT_MODEL_CALLS === 'text' || undefined,
    seesImages: values.FIXWRIGHT_MODEL_IMAGES,
    reasoningEffort: values.FIXWRIGHT_REASONING_EFFORT,
    maxOutputTokens: values.FIXWRIGHT_OUTPUT_TOKENS,
    contextTokens: values.FIXWRIGHT_CONTEXT_TOKENS,
    price: values.FIXWRIGHT_PRICE,
    stronger:
      values.FIXWRIGHT_STRONG_MODEL === undefined
        ? undefined
        : { name: values.FIXWRIGHT_STRONG_MODEL, price: values.FIXWRIGHT_STRONG_PRICE },
    reviewer:
      values.FIXWRIGHT_REVIEW_MODEL === undefined
        ? undefined
        : { name: values.FIXWRIGHT_REVIEW_MODEL, price: values.FIXWRIGHT_REVIEW_PRICE },
  };
}

function anthropicServer(values: ModelValues): Server {
  return { api: 'messages', baseUrl: values.ANTHROPIC_BASE_URL, apiKey: values.ANTHROPIC_API_KEY };
}

function openAiServer(values: ModelValues): Server {
  const { OPENAI_API_KEY: apiKey, OPENAI_BASE_URL: baseUrl } = values;
  const isOpenAi = baseUrl === undefined || /(^|\.)api\.openai\.com$/.test(new URL(baseUrl).hostname);
  return { api: values.FIXWRIGHT_MODEL_API ?? (isOpenAi ? 'responses' : 'chat'), baseUrl, apiKey };
}
