import { calcPrice, type PriceCalculationResult, type Usage } from '@pydantic/genai-prices';
import { expectedHabits } from './habits.ts';
import type { ModelSettings } from './model.ts';

/** The prefixes by which gateways name a seller of others' models, each with the seller's id in the price data. */
const SELLERS = new Map([
  ['azure', 'azure'],
  ['bedrock', 'aws'],
  ['cerebras', 'cerebras'],
  ['fireworks_ai', 'fireworks'],
  ['groq', 'groq'],
  ['openrouter', 'openrouter'],
  ['together_ai', 'together'],
  ['vertex_ai', 'google'],
]);
const BEDROCK_ID = /^([a-z-]+\.)?anthropic\.claude/;
/** An owner, a capital or a distillation marks the name of downloaded weights. A seller's own ids have none. */
const DOWNLOAD_NAME = /[/A-Z]|distill/;
/** A size in a name, as in `-14B`, or a family that is mostly run from its weights. */
const OPEN_WEIGHTS = /\db\b|gpt-oss|deepseek-r1/i;

/**
 * The price by the library's bundled data: the server's own, else that of the seller in the model's name, else the
 * maker's. An unknown server is taken for a gateway, unless the model has the name of weights that people run themselves.
 */
export function publishedPrice(
  usage: Usage,
  { name, baseUrl }: Pick<ModelSettings, 'name' | 'baseUrl'>,
): PriceCalculationResult {
  const names = withoutPrefixes(name);
  const first = (options?: Parameters<typeof calcPrice>[2]): PriceCalculationResult =>
    names.map((each) => calcPrice(usage, each, options)).find(Boolean) ?? null;

  const atServer = baseUrl ? first({ providerApiUrl: baseUrl }) : null;
  if (atServer) return atServer;
  // OpenRouter's free variants have neither the maker's price nor its window.
  if (name.endsWith(':free')) return null;
  if (baseUrl && expectedHabits({ name, baseUrl }).isSelfHosted) return null;
  const seller = SELLERS.get(name.split('/')[0] ?? '') ?? (BEDROCK_ID.test(name) ? 'aws' : undefined);
  const atSeller = seller ? first({ providerId: seller }) : null;
  if (atSeller) return atSeller;
  return baseUrl && OPEN_WEIGHTS.test(name) && DOWNLOAD_NAME.test(name) ? null : first();
}

/** For `a/b/c`, these three: `a/b/c`, `b/c` and `c`. */
function withoutPrefixes(name: string): string[] {
  const parts = name.split('/');
  return parts.map((_, index) => parts.slice(index).join('/'));
}
