import type { ModelSettings } from './model.ts';

/** What to change after each kind of failure, whichever the server. */
export const REMEDIES = {
  model: 'Set FIXWRIGHT_MODEL to a model that this server offers to your key.',
  responses:
    'This model takes tools only through the Responses API, which this server does not offer for it. Use another server, or choose another FIXWRIGHT_MODEL.',
  filter:
    "The provider's content filter or usage policy refused the request, and would refuse it again. Reword the issue, or choose another FIXWRIGHT_MODEL.",
  request:
    'Check that FIXWRIGHT_MODEL supports tool calls, that FIXWRIGHT_MODEL_API suits the server, and any FIXWRIGHT_REASONING_EFFORT or FIXWRIGHT_OUTPUT_TOKENS.',
  images: 'Set FIXWRIGHT_MODEL to a model that takes images.',
  window:
    'Start Ollama with a larger window, such as OLLAMA_CONTEXT_LENGTH=32768, and set FIXWRIGHT_CONTEXT_TOKENS to the same number.',
  'rate-limit': 'Try again later, lower FIXWRIGHT_CONCURRENCY, or raise the rate limit of the account.',
  overload: 'The provider is short of capacity. Try again later, or choose another FIXWRIGHT_MODEL.',
} as const;

type ServerCause = 'key' | 'access' | 'quota' | 'address' | 'region' | 'outage';
export type Cause = keyof typeof REMEDIES | ServerCause;

/** The remedy, naming the variables that these settings came from. */
export function remedyFor(cause: Cause, { api, name, baseUrl }: ModelSettings): string {
  const key = api === 'messages' ? 'ANTHROPIC_API_KEY' : 'OPENAI_API_KEY';
  const url = api === 'messages' ? 'ANTHROPIC_BASE_URL' : 'OPENAI_BASE_URL';
  if (cause === 'model' && api !== 'messages' && !baseUrl && name.startsWith('claude'))
    return 'The request went to OpenAI, since OPENAI_API_KEY is set. For Claude, set ANTHROPIC_API_KEY and FIXWRIGHT_MODEL_API=messages.';
  const remedies: Record<Cause, string> = {
    ...REMEDIES,
    key: `Set ${key} to a key that this server accepts, and check that ${url} is the server it belongs to.`,
    access: `Check that ${key} may use the model named in FIXWRIGHT_MODEL.`,
    quota: `Add credit or raise the spending limit of the account behind ${key}.`,
    address:
      api === 'messages'
        ? `Check ${url}, which is the address before /v1/messages, and FIXWRIGHT_MODEL_API.`
        : `Check ${url} (it usually ends in /v1) and FIXWRIGHT_MODEL_API: most compatible servers need "chat".`,
    region: `The project of ${key} keeps its data in one region. Set ${url} to that region's server, or use another project's key.`,
    outage: `Check that the model server is up and that ${url} points to it, then try again.`,
  };
  return remedies[cause];
}
