// Where providers depart from the API that they speak. No other file names a provider to decide what to send.
import type { ModelSettings } from './model.ts';

export interface Habits {
  /** Optional parameters that the server does not take. */
  refused: readonly string[];
  /** The model takes tools only through the Responses API. */
  needsResponses?: boolean;
  /** The prompt is cached only up to the places that a request marks with `cache_control`. */
  needsCacheMarks?: boolean;
  /** The shortest prompt that is cached, where it is longer than usual. */
  leastCachedTokens?: number;
  /** A user's message may follow only a reply, and not a call's result or another such message. */
  needsAlternatingTurns?: boolean;
  /** A call's id must be nine letters and digits. */
  needsShortCallIds?: boolean;
  /** Every reply in a history must have `reasoning_content`, even if it is empty. */
  needsReasoningContent?: boolean;
  /** The first call of every reply in a history must have a thought signature. */
  needsThoughtSignatures?: boolean;
  /** A reply in a history may hold only its text and calls, although the server's own replies hold more. */
  needsPlainReplies?: boolean;
  /** A prompt that is longer than the window is shortened, with no error. */
  cutsPrompts?: boolean;
  /** The model runs on the operator's own machines, so no published price or window applies. */
  isSelfHosted?: boolean;
}

/** A row applies if any one of its signs is seen. */
interface Row {
  /** Matches the server's host, with its port. */
  host?: RegExp;
  /** Matches the model's name, which is all that shows of a provider behind a gateway. */
  model?: RegExp;
  /** Matches the error that the server gives to a request made without these habits. */
  refusal?: RegExp;
  /** The `system_fingerprint` of the server's replies. */
  fingerprint?: string;
  habits: Partial<Habits>;
}

const OPENAI_ONLY = ['store', 'prompt_cache_key'];

// Ollama's names have a tag, as in `qwen3:8b`, but gateways put colons in names too.
/** The endings of Bedrock's versions, as in `-v1:0`, and of OpenRouter's variants. */
const NOT_TAGS = '[0-9]+|free|batch|beta|nitro|floor|online|thinking|extended|exacto';
/** Families whose weights are not published. */
const CLOUD_ONLY = 'claude-|gemini-|gpt-[0-9]';

const TABLE: Record<string, Row> = {
  Claude: { model: /claude/i, habits: { needsCacheMarks: true } },
  'Models that cache only long prompts': {
    model: /haiku-4|opus-4[-.][5-7]|gemini/i,
    habits: { leastCachedTokens: 4096 },
  },
  "OpenAI's reasoning models, on Azure or behind a gateway": {
    refusal: /use \/v1\/responses|only supported in v1\/responses/i,
    habits: { needsResponses: true },
  },
  "Gemini's API": {
    host: /^generativelanguage\.googleapis\.com$/,
    refusal: /missing a thought_signature/i,
    habits: { refused: OPENAI_ONLY, needsThoughtSignatures: true },
  },
  "DeepSeek's API": {
    host: /^api\.deepseek\.com$/,
    refusal: /reasoning_content.{0,40}must be passed back|missing .?reasoning_content/i,
    // It ignores `max_completion_tokens`, so no refusal would show that the limit is lost.
    habits: { refused: ['max_completion_tokens'], needsReasoningContent: true },
  },
  "Mistral's API": {
    host: /^(api|codestral)\.mistral\.ai$/,
    habits: { refused: [...OPENAI_ONLY, 'stream_options', 'max_completion_tokens'] },
  },
  "Mistral's models, on any server": {
    host: /^(api|codestral)\.mistral\.ai$/,
    model: /(mi|code|dev|magi|mini)stral|[mp]ixtral/i,
    refusal: /Unexpected role 'user' after role 'tool'|roles must alternate|with a length of 9/i,
    habits: { needsAlternatingTurns: true, needsShortCallIds: true },
  },
  'Groq, and other servers that refuse unknown fields in a reply': {
    host: /^api\.groq\.com$/,
    refusal: /for 'role: ?assistant'.*is unsupported|extra_forbidden.{0,60}assistant\W+reasoning/i,
    habits: { needsPlainReplies: true },
  },
  Ollama: {
    host: /:11434$|^ollama(:|$)/,
    model: new RegExp(`^ollama(_chat)?/|^(?!.*(${CLOUD_ONLY}))[^:]+:(?!(${NOT_TAGS})$)[^:]+$`, 'i'),
    fingerprint: 'fp_ollama',
    // It ignores `max_completion_tokens` too.
    habits: { refused: ['max_completion_tokens'], cutsPrompts: true, isSelfHosted: true },
  },
  "vLLM, LM Studio and llama.cpp, by a gateway's prefix or a file's name": {
    model: /^(hosted_vllm|vllm|lm_studio)\/|gguf/i,
    habits: { isSelfHosted: true },
  },
};

/** The habits that the settings show, before any request. */
export function expectedHabits({ name, baseUrl }: Pick<ModelSettings, 'name' | 'baseUrl'>): Habits {
  const host = URL.parse(baseUrl ?? '')?.host ?? '';
  return habitsWhere((row) => row.host?.test(host) || row.model?.test(name));
}

/** The habits that a server's error shows. */
export function habitsOfRefusal(words: string): Habits {
  return habitsWhere((row) => row.refusal?.test(words));
}

export function habitsOfFingerprint(fingerprint: string | undefined): Habits {
  return habitsWhere((row) => fingerprint !== undefined && row.fingerprint === fingerprint);
}

export function combineHabits(known: Habits, more: Partial<Habits>): Habits {
  return { ...known, ...more, refused: [...new Set([...known.refused, ...(more.refused ?? [])])] };
}

function habitsWhere(applies: (row: Row) => boolean | undefined): Habits {
  const rows = Object.values(TABLE).filter(applies);
  return rows.reduce<Habits>((known, row) => combineHabits(known, row.habits), { refused: [] });
}
