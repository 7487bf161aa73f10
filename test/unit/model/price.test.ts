import type { ModelSettings } from '../../../src/model/model.ts';
import { priceUsd, publishedContextTokens } from '../../../src/model/usage.ts';

const GATEWAY = 'http://gateway.test/v1';
const INPUT = { input: 100_000, cached: 0, cacheWrite: 0, output: 0 };

function dollarsPerMillion(name: string, baseUrl?: string): number | null {
  const usd = priceUsd(INPUT, { api: 'chat', name, baseUrl });
  return usd && Number((usd * 10).toFixed(4));
}

test.each([
  ['anthropic/claude-sonnet-4-6', GATEWAY, 3],
  ['anthropic/claude-sonnet-4.6', GATEWAY, 3],
  ['openrouter/anthropic/claude-sonnet-4.6', GATEWAY, 3],
  ['vertex_ai/claude-sonnet-4-5@20250929', GATEWAY, 3],
  // Bedrock's regional models cost a tenth more than Anthropic's own.
  ['bedrock/us.anthropic.claude-sonnet-4-5-20250929-v1:0', GATEWAY, 3.3],
  ['bedrock/converse/us.anthropic.claude-sonnet-4-5-20250929-v1:0', GATEWAY, 3.3],
  ['us.anthropic.claude-sonnet-4-5-20250929-v1:0', GATEWAY, 3.3],
  ['models/gemini-2.5-pro', GATEWAY, 1.25],
  ['models/gemini-2.5-pro', 'https://generativelanguage.googleapis.com/v1beta/openai', 1.25],
  ['openai/gpt-5', GATEWAY, 1.25],
  ['azure/gpt-5', GATEWAY, 1.25],
  ['groq/openai/gpt-oss-120b', GATEWAY, 0.15],
  ['openai/gpt-oss-120b', 'https://api.groq.com/openai/v1', 0.15],
  ['ft:gpt-4o-mini-2024-07-18:acme::abc', 'https://api.openai.com/v1', 0.3],
  ['ministral-8b-latest', GATEWAY, 0.15],
  ['deepseek-r1', GATEWAY, expect.any(Number)],
  ['gpt-oss-120b', GATEWAY, expect.any(Number)],
  ['claude-sonnet-4-5:beta', GATEWAY, 3],
  ['claude-sonnet-4-5:eu', GATEWAY, 3],
])('%s at %s has its price', (name, baseUrl, dollars) => {
  expect(dollarsPerMillion(name, baseUrl)).toEqual(dollars);
});

test.each([
  ['deepseek-r1:14b', GATEWAY],
  ['deepseek-v4-pro:latest', GATEWAY],
  ['deepseek-v4-pro', 'http://localhost:11434/v1'],
  ['ollama/deepseek-v4-pro', GATEWAY],
  ['hosted_vllm/deepseek-v4-pro', GATEWAY],
  ['deepseek-ai/DeepSeek-R1-Distill-Qwen-14B', GATEWAY],
  ['DeepSeek-R1-0528', GATEWAY],
  ['deepseek-r1-distill-qwen-7b', GATEWAY],
  ['openai/gpt-oss-120b', GATEWAY],
])("%s at %s is run locally, and has neither the cloud's price nor its window", (name, baseUrl) => {
  expect(dollarsPerMillion(name, baseUrl)).toBeNull();
  expect(publishedContextTokens({ api: 'chat', name, baseUrl })).toBeUndefined();
});

test("a free variant is not charged at its maker's price", () => {
  expect(dollarsPerMillion('deepseek/deepseek-v4-pro:free', 'https://openrouter.ai/api/v1')).toBeNull();
});

test.each([
  [undefined, 0.5 * 2 + 0.2 * 0.2 + 0.3 * 2 + 10],
  [2.5, 0.5 * 2 + 0.2 * 0.2 + 0.3 * 2.5 + 10],
])("the operator's price for cache writes, %s, is charged", (cacheWrite, usd) => {
  const settings: ModelSettings = {
    api: 'chat',
    name: 'm',
    price: { input: 2, cachedInput: 0.2, output: 10, cacheWrite },
  };
  expect(priceUsd({ input: 1e6, cached: 2e5, cacheWrite: 3e5, output: 1e6 }, settings)).toBeCloseTo(usd);
});
