import { APIError } from 'openai';
import { ZodError } from 'zod';
import { isRecord } from './history.ts';

export type ModelFailure = { message: string } & (
  | { kind: 'overflow' }
  | { kind: 'failed'; remedy: string }
  | { kind: 'rate-limit' | 'outage'; retryAfterMs?: number }
  /** The server does not take one of the optional parameters. */
  | { kind: 'parameter'; name: string }
  /** The history holds reasoning that was encrypted for another model or account. */
  | { kind: 'foreign-reasoning' }
);

/** The server answered, but not in the API that was asked for. */
export class NotTheApiError extends Error {
  override readonly name = 'NotTheApiError';
}

export const REMEDIES = {
  key: 'Set OPENAI_API_KEY to a key that this server accepts, and check that OPENAI_BASE_URL is the server it belongs to.',
  access: 'Check that OPENAI_API_KEY may use the model named in FIXWRIGHT_MODEL.',
  quota: 'Add credit or raise the spending limit of the account behind OPENAI_API_KEY.',
  model: 'Set FIXWRIGHT_MODEL to a model that this server offers to your key.',
  address:
    'Check OPENAI_BASE_URL (it usually ends in /v1) and FIXWRIGHT_MODEL_API: most compatible servers need "chat".',
  responses: 'Set FIXWRIGHT_MODEL_API=responses: this model takes tools only through that API.',
  filter:
    "The provider's content filter refused the request. Reword the issue, or choose another FIXWRIGHT_MODEL.",
  request:
    'Check that FIXWRIGHT_MODEL supports tool calls, that FIXWRIGHT_MODEL_API suits the server, and any FIXWRIGHT_REASONING_EFFORT or FIXWRIGHT_OUTPUT_TOKENS.',
  images: 'Set FIXWRIGHT_MODEL to a model that takes images.',
  'rate-limit': 'Try again later, lower FIXWRIGHT_CONCURRENCY, or raise the rate limit of the account.',
  outage: 'Check that the model server is up and that OPENAI_BASE_URL points to it, then try again.',
} as const;

const MAX_MESSAGE_CHARACTERS = 1000;

/** Servers share no code for an overflow, so each one's wording is listed. */
const OVERFLOW = [
  /context_length_exceeded|exceeds? the context window/i, // OpenAI, Azure
  /maximum context length|maximum model length|context length is only/i, // vLLM, OpenRouter, Mistral
  /exceed_context_size_error|exceeds the available context size/i, // llama.cpp
  /prompt (is )?too long|exceed context limit|request_too_large/i, // Anthropic, Ollama
  /input token count.*exceeds the maximum/i, // Gemini
  /maximum prompt length/i, // xAI
  /reduce the length of the messages/i, // Groq
  /input is too long/i, // Bedrock
  /(greater|longer) than the (model's )?context length|context the overflows/i, // LM Studio, SGLang
  /ContextWindowExceeded/i, // LiteLLM
  /request too large for/i, // Larger than a whole minute's allowance, so waiting cannot help.
];
const QUOTA =
  /insufficient_quota|credit_balance_exhausted|spend_limit_exceeded|billing_|credit balance is too low/i;
const RATE_LIMIT = /rate_limit|slow_down|too_many_requests/i;
const REFUSES_IMAGE = /image input|(decode|load|process) (the )?image|image: unknown format/i;
const REFUSES_PARAMETER =
  /unsupported|unknown|unrecogni[sz]ed|unexpected|extra_forbidden|not (be )?(support|permit|allow)|must be verified/i;

/** An error that arrived inside a reply with status 200. */
export function errorInReply(error: unknown): APIError {
  const body = isRecord(error) ? error : { message: error ?? 'The server failed in the middle of a reply.' };
  return new APIError(undefined, body, undefined, undefined);
}

/** `optional` names the parameters that the failed request could have done without. */
export function classify(error: unknown, optional: readonly string[]): ModelFailure {
  if (error instanceof NotTheApiError) return failed(error.message, REMEDIES.address);
  if (error instanceof ZodError) {
    const [issue] = error.issues;
    const problem = `${issue?.path.join('.')}: ${issue?.message}`;
    return failed(`The reply is not in this API's form (${problem}).`, REMEDIES.address);
  }
  if (isServerError(error)) return classifyServerError(error, optional);
  return { kind: 'outage', message: causeChain(error) };
}

function isServerError(error: unknown): error is APIError {
  return error instanceof APIError && (error.status !== undefined || error.error !== undefined);
}

function classifyServerError(error: APIError, optional: readonly string[]): ModelFailure {
  const message = error.message.slice(0, MAX_MESSAGE_CHARACTERS);
  // Gateways nest the provider's own error, so the whole body is searched.
  const words = `${error.message} ${JSON.stringify(error.error ?? '')}`;
  const status = error.status ?? impliedStatus(error, words);

  if (status === 402 || QUOTA.test(words)) return failed(message, REMEDIES.quota);
  if (status === 413 || OVERFLOW.some((pattern) => pattern.test(words))) return { kind: 'overflow', message };
  if (status === 429) return { kind: 'rate-limit', message, retryAfterMs: retryAfterMs(error.headers) };
  if (status === 401) return failed(message, REMEDIES.key);
  if (status === 403) return failed(message, REMEDIES.access);
  if (words.includes('invalid_encrypted_content')) return { kind: 'foreign-reasoning', message };
  if (/use \/v1\/responses|only supported in v1\/responses/i.test(words))
    return failed(message, REMEDIES.responses);
  // llama.cpp and Ollama refuse an image with a 500, which waiting does not mend.
  if (REFUSES_IMAGE.test(words)) return failed(message, REMEDIES.images);
  if ([404, 405, 501].includes(status)) {
    return failed(message, /model|deployment/i.test(words) ? REMEDIES.model : REMEDIES.address);
  }

  const name = refusedParameter(error, words, optional);
  if (name) return { kind: 'parameter', name, message };
  if (status >= 500 || status === 408 || status === 409) {
    return { kind: 'outage', message, retryAfterMs: retryAfterMs(error.headers) };
  }
  const isFiltered = /content_filter|content_policy|invalid_prompt/.test(words);
  return failed(message, isFiltered ? REMEDIES.filter : REMEDIES.request);
}

/** The status that an error inside a 200 would have had by itself. */
function impliedStatus(error: APIError, words: string): number {
  const code = Number(error.code);
  if (code >= 400 && code < 600) return code;
  if (RATE_LIMIT.test(words)) return 429;
  if (/invalid_api_key|authentication_error/.test(words)) return 401;
  return /invalid_|content_filter|content_policy/.test(words) ? 400 : 500;
}

function refusedParameter(error: APIError, words: string, optional: readonly string[]): string | undefined {
  // A wrong value is for the operator to correct. Dropping the parameter would hide the mistake.
  const isWrongValue = /(unsupported|invalid)[ _]value/i.test(words) && /effort|tokens/.test(words);
  if (isWrongValue || !REFUSES_PARAMETER.test(words)) return undefined;
  const { param } = error;
  if (typeof param === 'string' && param) {
    return optional.find((name) => param === name || param.startsWith(`${name}.`));
  }
  return optional.find((name) => new RegExp(`\\b${name}\\b`).test(words));
}

function retryAfterMs(headers: Headers | undefined): number | undefined {
  const milliseconds = Number.parseFloat(headers?.get('retry-after-ms') ?? '');
  if (milliseconds >= 0) return milliseconds;
  const header = headers?.get('retry-after');
  if (!header) return undefined;
  const waitMs = Number.isNaN(Number(header)) ? Date.parse(header) - Date.now() : Number(header) * 1000;
  return waitMs >= 0 ? waitMs : undefined;
}

/** Joins the messages of all causes, since the reason behind "Connection error" is further down. */
function causeChain(error: unknown): string {
  if (!(error instanceof Error) && !isRecord(error)) return String(error);
  const { message, code, cause } = error as NodeJS.ErrnoException;
  const own = message || code || 'unknown error';
  return cause ? `${own.replace(/\.$/, '')}: ${causeChain(cause)}` : own;
}

function failed(message: string, remedy: string): ModelFailure {
  return { kind: 'failed', message, remedy };
}
