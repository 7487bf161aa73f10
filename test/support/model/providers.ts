// Stand-ins for providers. Each models what the provider's docs, its source or its users' reports show, in their wording.
// None has been compared with the live service.
import { randomBytes } from 'node:crypto';
import { newId, tokens } from '../../../src/demo/model-response.ts';
import type { ModelSettings } from '../../../src/model/model.ts';
import { MarkedCache } from './marked-cache.ts';
import type { SeenRequest } from './request.ts';
import type { ScriptedError, ServerBehaviour } from './server.ts';

export interface Provider {
  /** The settings that the docs give for it, with its real address. */
  settings: Pick<ModelSettings, 'api' | 'name' | 'baseUrl'>;
  /** The parameter from which it reads the limit on a reply. */
  outputLimit: string;
  takesImages: boolean;
  /** Its answers to a wrong key and to a prompt that is too long, where it has them. */
  badKey?: ScriptedError;
  overflow?: ScriptedError;
  behaviour(): ServerBehaviour;
}

interface ChatMessage {
  role: string;
  content?: string | Record<string, unknown>[] | null;
  tool_calls?: { id: string; extra_content?: { google?: { thought_signature?: string } } }[];
  [field: string]: unknown;
}

const COMMON_PARAMETERS = ['model', 'messages', 'stream', 'tools', 'max_tokens', 'response_format'];

function messagesOf({ body }: SeenRequest): ChatMessage[] {
  return (body.messages ?? []) as ChatMessage[];
}

function repliesOf(request: SeenRequest): ChatMessage[] {
  return messagesOf(request).filter(({ role }) => role === 'assistant');
}

function unknownKey(fields: object, known: readonly string[]): string | undefined {
  return Object.keys(fields).find((key) => !known.includes(key));
}

function unknownReplyField(request: SeenRequest): string | undefined {
  const fields = repliesOf(request).map((reply) => unknownKey(reply, ['role', 'content', 'tool_calls']));
  return fields.find(Boolean);
}

function invalid(message: string, more: object = {}, status = 400): ScriptedError {
  return { status, error: { message, type: 'invalid_request_error', ...more } };
}

const openAi: Provider = {
  settings: { api: 'responses', name: 'gpt-6.1-sol' },
  outputLimit: 'max_output_tokens',
  takesImages: true,
  badKey: invalid('Incorrect API key provided.', { code: 'invalid_api_key' }, 401),
  overflow: invalid('Your input exceeds the context window of this model.', {
    code: 'context_length_exceeded',
  }),
  behaviour: () => ({
    refuse(request) {
      // Reasoning models take tools only through the Responses API.
      if (request.api === 'chat' && request.actions.length > 0) {
        const message = `Function tools with reasoning_effort are not supported for ${request.body.model} in /v1/chat/completions. Please use /v1/responses instead.`;
        return invalid(message, { param: 'reasoning_effort' });
      }
      // Unknown parameters are refused, another provider's cache marks included.
      if (JSON.stringify(request.body).includes('"cache_control"'))
        return invalid("Unknown parameter: 'cache_control'.", { param: 'cache_control' });
    },
  }),
};

// Azure refuses what OpenAI does. Its address is not OpenAI's, so the first request goes to Chat Completions.
const azure: Provider = {
  ...openAi,
  settings: { api: 'chat', name: 'my-deployment', baseUrl: 'https://example.openai.azure.com/openai/v1' },
  badKey: { status: 401, error: { code: '401', message: 'Access denied due to invalid subscription key.' } },
};

// Anthropic's rules are in anthropic.ts, since they are those of its API.
const anthropic: Provider = {
  settings: { api: 'messages', name: 'claude-sonnet-5-5' },
  outputLimit: 'max_tokens',
  takesImages: true,
  badKey: { status: 401, error: { type: 'authentication_error', message: 'invalid x-api-key' } },
  overflow: invalid('prompt is too long: 1000001 tokens > 1000000 maximum'),
  behaviour: () => ({}),
};

function googleError(message: string): ScriptedError {
  return { status: 400, error: { code: 400, message, status: 'INVALID_ARGUMENT' } };
}

const gemini: Provider = {
  settings: {
    api: 'chat',
    name: 'gemini-3.1-pro-preview',
    baseUrl: 'https://generativelanguage.googleapis.com/v1beta/openai',
  },
  outputLimit: 'max_completion_tokens',
  takesImages: true,
  // A wrong key gets a 400, not a 401.
  badKey: googleError('API key not valid. Please pass a valid API key.'),
  overflow: googleError(
    'The input token count (1048577) exceeds the maximum number of tokens allowed (1048576).',
  ),
  behaviour() {
    const signatures = new Set(['skip_thought_signature_validator']);
    return {
      // An error is the only item of a list.
      errorBody: (error) => [{ error }],
      refuse(request) {
        // Parameters of OpenAI's platform, such as `store`, are refused.
        const known = [...COMMON_PARAMETERS, 'stream_options', 'reasoning_effort', 'max_completion_tokens'];
        const unknown = unknownKey(request.body, known);
        if (unknown)
          return googleError(`Invalid JSON payload received. Unknown name "${unknown}": Cannot find field.`);
        // A reply's first call must come back with its own signature, or with the documented placeholder.
        for (const { tool_calls: [first] = [] } of repliesOf(request)) {
          if (!first) continue;
          const signature = first.extra_content?.google?.thought_signature;
          if (!signature)
            return googleError('Function call is missing a thought_signature in functionCall parts.');
          if (!signatures.has(signature)) return googleError('Corrupted thought signature.');
        }
      },
      chat: {
        reasoning: () => [],
        call(index) {
          if (index > 0) return {};
          const signature = randomBytes(120).toString('base64');
          signatures.add(signature);
          return { extra_content: { google: { thought_signature: signature } } };
        },
      },
    };
  },
};

const openRouter: Provider = {
  settings: { api: 'chat', name: 'anthropic/claude-sonnet-5.5', baseUrl: 'https://openrouter.ai/api/v1' },
  outputLimit: 'max_completion_tokens',
  takesImages: true,
  badKey: { status: 401, error: { code: 401, message: 'No auth credentials found' } },
  // An error may arrive inside a stream with status 200.
  overflow: {
    status: 400,
    isInStream: true,
    error: { code: 400, message: "This endpoint's maximum context length is 1000000 tokens." },
  },
  behaviour() {
    const cache = new MarkedCache();
    return {
      // Anthropic's own refusal is nested in the gateway's.
      refuse(request) {
        const ids = repliesOf(request).flatMap(({ tool_calls: calls = [] }) => calls.map(({ id }) => id));
        if (ids.every((id) => /^[\w-]+$/.test(id))) return undefined;
        const raw = "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'";
        return { status: 400, error: { code: 400, message: 'Provider returned error', metadata: { raw } } };
      },
      chat: {
        reasoning: (parts) =>
          parts.map((text) => ({
            reasoning: text,
            reasoning_details: [{ type: 'reasoning.text', index: 0, text }],
          })),
        // Claude's prompt is cached only up to the parts that are marked.
        input(request) {
          const blocks = messagesOf(request).flatMap<object>((message) =>
            Array.isArray(message.content) ? message.content : [message],
          );
          const { fresh, read, written } = cache.use([request.body.model, request.body.tools], blocks);
          const details = { cached_tokens: read, cache_write_tokens: written };
          return { prompt_tokens: fresh + read + written, prompt_tokens_details: details };
        },
      },
    };
  },
};

const deepSeek: Provider = {
  settings: { api: 'chat', name: 'deepseek-v4-pro', baseUrl: 'https://api.deepseek.com' },
  outputLimit: 'max_tokens',
  takesImages: false,
  badKey: { status: 401, error: { type: 'authentication_error', message: 'Authentication Fails' } },
  overflow: invalid("This model's maximum context length is 1048576 tokens."),
  behaviour: () => ({
    refuse(request) {
      if (request.images.length > 0)
        return invalid('Failed to deserialize the JSON body: unknown variant `image_url`, expected `text`');
      // A reply with calls must come back with its reasoning, even if that was empty.
      if (repliesOf(request).some((reply) => reply.tool_calls && reply.reasoning_content === undefined))
        return invalid('The `reasoning_content` in the thinking mode must be passed back to the API.');
    },
    chat: { reasoning: (parts) => ['', ...parts].map((text) => ({ reasoning_content: text })) },
  }),
};

function forbidden(...place: (string | number)[]): ScriptedError {
  const detail = [
    { type: 'extra_forbidden', loc: ['body', ...place], msg: 'Extra inputs are not permitted' },
  ];
  return { status: 422, error: { message: { detail }, type: 'invalid_request_error' } };
}

const mistral: Provider = {
  settings: { api: 'chat', name: 'mistral-medium-latest', baseUrl: 'https://api.mistral.ai/v1' },
  outputLimit: 'max_tokens',
  takesImages: true,
  badKey: { status: 401, error: { message: 'Unauthorized' } },
  overflow: invalid('Prompt contains 131073 tokens, too large for model with 131072 maximum context length'),
  behaviour: () => ({
    // An error is the whole body, with no `error` member.
    errorBody: (error) => ({ object: 'error', ...error }),
    refuse(request) {
      // Every unknown parameter, and every unknown field of a message, is refused.
      const unknown = unknownKey(request.body, COMMON_PARAMETERS);
      if (unknown) return forbidden(unknown);
      const field = unknownReplyField(request);
      if (field) return forbidden('messages', 2, 'assistant', field);
      const messages = messagesOf(request);
      if (messages.some(({ role }, index) => role === 'user' && messages[index - 1]?.role === 'tool'))
        return invalid("Unexpected role 'user' after role 'tool'", { type: 'invalid_request_message_order' });
      const calls = messages.flatMap((message) => message.tool_calls ?? []);
      const odd = calls.find(({ id }) => !/^[a-zA-Z0-9]{9}$/.test(id));
      if (odd) return invalid(`Tool call id was ${odd.id} but must be a-z, A-Z, 0-9, with a length of 9.`);
    },
    chat: { reasoning: () => [], call: () => ({ id: newId('').slice(-9) }), alwaysReportsUsage: true },
  }),
};

const groq: Provider = {
  settings: { api: 'chat', name: 'openai/gpt-oss-120b', baseUrl: 'https://api.groq.com/openai/v1' },
  outputLimit: 'max_completion_tokens',
  takesImages: false,
  badKey: invalid('Invalid API Key', { code: 'invalid_api_key' }, 401),
  overflow: invalid('Please reduce the length of the messages or completion.'),
  behaviour: () => ({
    refuse(request) {
      if (request.images.length > 0) return invalid('messages[1].content must be a string');
      // It sends `reasoning`, and has been reported to refuse it in a history.
      const field = unknownReplyField(request);
      if (field) {
        return invalid(
          `'messages.2' : for 'role:assistant' the following must be satisfied[('messages.2' : property '${field}' is unsupported)]`,
        );
      }
    },
    chat: { reasoning: (parts) => parts.map((text) => ({ reasoning: text })) },
  }),
};

// vLLM parses the arguments of every call in a history, which request.ts checks for all servers.
const vllm: Provider = {
  settings: { api: 'chat', name: 'moonshotai/Kimi-K2-Thinking', baseUrl: 'http://localhost:8000/v1' },
  outputLimit: 'max_completion_tokens',
  takesImages: false,
  overflow: invalid("This model's maximum context length is 32768 tokens.", {
    type: 'BadRequestError',
    code: 400,
  }),
  behaviour: () => ({
    refuse: ({ images, body }) =>
      images.length > 0 ? invalid(`${body.model} is not a multimodal model`, { code: 400 }) : undefined,
    chat: {
      reasoning: (parts) => parts.map((text) => ({ reasoning: text })),
      // Kimi's ids hold characters that other providers refuse, and may repeat from one reply to the next.
      call: (index) => ({ id: `functions.bash:${index}` }),
    },
  }),
};

/** Ollama, by `server/prompt.go` and `openai/openai.go` in its source. It ignores parameters that it does not know. */
export function ollama(windowTokens = 32_768): Provider {
  return {
    settings: { api: 'chat', name: 'qwen3-coder:30b', baseUrl: 'http://localhost:11434/v1' },
    outputLimit: 'max_tokens',
    takesImages: false,
    behaviour: () => ({
      refuse: ({ images }) =>
        images.length > 0
          ? { status: 500, error: { message: 'this model is missing data required for image input' } }
          : undefined,
      chat: {
        fingerprint: 'fp_ollama',
        reasoning: (parts) => parts.map((text) => ({ reasoning: text })),
        // It drops the oldest messages but the system's until the rest fit, and counts only those.
        input(request) {
          const [system, ...kept] = messagesOf(request);
          const size = (): number => tokens([request.body.tools, system, kept]);
          while (size() > windowTokens && kept.length > 1) kept.shift();
          // A last message that is too long by itself is cut, to half of the window.
          return { prompt_tokens: size() > windowTokens ? windowTokens / 2 : size() };
        },
      },
    }),
  };
}

export const PROVIDERS = {
  OpenAI: openAi,
  Azure: azure,
  Anthropic: anthropic,
  Gemini: gemini,
  OpenRouter: openRouter,
  DeepSeek: deepSeek,
  Mistral: mistral,
  Groq: groq,
  vLLM: vllm,
  Ollama: ollama(),
};
