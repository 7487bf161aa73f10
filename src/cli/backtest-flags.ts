import { ConfigError } from '../base/errors.ts';
import type { Settings } from '../config/settings.ts';
import { MODEL_VARIABLES } from '../config/variables.ts';
import { withLabel, type LabelledModel } from '../evaluate/backtest/replay.ts';
import type { ModelSettings } from '../model/model.ts';
import { unpricedIn } from '../model/usage.ts';
import { NO_MODEL } from '../round/context.ts';
import type { RepositoryFlags } from './target.ts';

export interface BacktestFlags extends RepositoryFlags {
  tasks: number;
  depth: number;
  features?: boolean;
  /** False for `--no-github`. */
  github?: string | false;
  mineOnly?: boolean;
  model?: string[];
  budget?: number;
  budgetTokens?: number;
  yes?: boolean;
  jobs: number;
  out?: string;
}

export interface Choices {
  wanted: number;
  depth: number;
  features: boolean;
  mineOnly: boolean;
  /** May be empty when only mining. */
  contestants: LabelledModel[];
  budget: { usd?: number; tokens?: number };
  yes: boolean;
  jobs: number;
}

/** Throws `ConfigError`, so that a mistake shows before the minutes of mining. */
export function readChoices(flags: BacktestFlags, { model, modelProblem }: Settings): Choices {
  const { tasks: wanted, depth, features = false, mineOnly = false, yes = false, jobs, github } = flags;
  if (typeof github === 'string' && !/^[\w.-]+\/[\w.-]+$/.test(github))
    throw new ConfigError(`--github takes OWNER/NAME, not "${github}". For another server, set GHE_HOST.`);
  if (!model && !mineOnly)
    throw new ConfigError(modelProblem ?? `${NO_MODEL} To find tasks with no model, add --mine-only.`);

  const models = flags.model?.map((given) => modelFrom(given, model)) ?? (model ? [model] : []);
  const twice = models.find(({ name }, index) => models.findIndex((other) => other.name === name) < index);
  if (twice) throw new ConfigError(`--model names ${twice.name} twice.`);
  const unpriced = models.map(unpricedIn).find(Boolean);
  if (unpriced && flags.budget !== undefined) {
    throw new ConfigError(
      `The price of ${unpriced.name} is unknown, so --budget cannot be kept. Give it as in --model ${unpriced.name}=2,0.2,10, or use --budget-tokens.`,
    );
  }
  const budget = { usd: flags.budget, tokens: flags.budgetTokens };
  return { wanted, depth, features, mineOnly, contestants: models.map(withLabel), budget, yes, jobs };
}

/**
 * The settings for one `--model`. It gets no stronger or review model, and the configured price and window only if
 * it is the configured model.
 */
function modelFrom(given: string, configured: ModelSettings | undefined): ModelSettings {
  const [, name = '', amounts] = /^([^=]*)(?:=(.*))?$/s.exec(given.trim()) ?? [];
  if (!/^[^\s,]+$/.test(name))
    throw new ConfigError(`"${given}" is not a model's name. Put a space between two models.`);
  const price = MODEL_VARIABLES.FIXWRIGHT_PRICE.safeParse(amounts);
  if (!price.success) throw new ConfigError(`--model ${given}: ${price.error.issues[0]?.message}`);
  const same = [configured, configured?.stronger, configured?.reviewer].find((each) => each?.name === name);
  return {
    api: 'chat',
    ...configured,
    name,
    price: price.data ?? same?.price,
    contextTokens: same === configured ? configured?.contextTokens : undefined,
    stronger: undefined,
    reviewer: undefined,
  };
}
