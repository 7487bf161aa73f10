// Evaluates a workflow's `${{ … }}`. Secrets and other steps' outputs are unknown, and such an expression stays as it is.
import { data, Evaluator, Lexer, Parser } from '@actions/expressions';
import { keysAt } from '../manifest.ts';

export type Contexts = Record<string, unknown>;

const EXPRESSION = /\$\{\{(.*?)\}\}/gs;
const CONTEXT_NAMES = 'github env vars job steps runner secrets strategy matrix needs inputs'.split(' ');
const UNKNOWN_CONTEXT = /\b(secrets|vars|steps|needs|github|job|env|runner)[.[]/;
/** Conditions on what changed or on the event decide whether CI is worth running, and not how to test. */
const RUN_TIME_CONDITION = /\b(needs|github)\.|\bsteps\.(?!.*cache-hit)/;

const STATUS_FUNCTIONS = Object.entries({
  success: true,
  always: true,
  failure: false,
  cancelled: false,
}).map(([name, value]) => ({ name, minArgs: 0, maxArgs: 0, call: () => new data.BooleanData(value) }));

export function interpolate(text: string, contexts: Contexts): string {
  return text.replace(EXPRESSION, (whole, expression: string) => {
    const value = evaluate(expression, contexts);
    // A matrix that another job computes has no keys that can be read here.
    const readsUnknownMatrix = /\bmatrix\./.test(expression) && keysAt(contexts.matrix).length === 0;
    const mayBeUnknown = readsUnknownMatrix || UNKNOWN_CONTEXT.test(expression);
    const isUnknown = value === undefined || (value.kind === data.Kind.Null && mayBeUnknown);
    return isUnknown ? whole : value.coerceString();
  });
}

export function isResolved(text: string): boolean {
  return !text.includes('${{');
}

/** Whether a step with this `if` runs. */
export function holds(condition: string | undefined, contexts: Contexts): boolean {
  if (condition === undefined || RUN_TIME_CONDITION.test(condition)) return true;
  const value = evaluate(condition.replace(EXPRESSION, '($1)'), contexts);
  return value === undefined || !['', '0', 'false'].includes(value.coerceString());
}

function evaluate(expression: string, contexts: Contexts): data.ExpressionData | undefined {
  const all = { ...Object.fromEntries(CONTEXT_NAMES.map((name) => [name, {}])), ...contexts };
  // YAML is read with every scalar as text, but a matrix's `false` must count as false.
  const json = JSON.stringify(all, (_, value: unknown) =>
    value === 'true' || value === 'false' ? value === 'true' : value,
  );
  try {
    const tree = new Parser(new Lexer(expression).lex().tokens, CONTEXT_NAMES, STATUS_FUNCTIONS).parse();
    const functions = new Map(STATUS_FUNCTIONS.map((each) => [each.name, each]));
    return new Evaluator(tree, JSON.parse(json, data.reviver) as data.Dictionary, functions).evaluate();
  } catch {
    // The expression is malformed, or calls a function that needs a runner, such as hashFiles.
    return undefined;
  }
}
