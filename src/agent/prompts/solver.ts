// What the critic is told when the repository has `solver: true`.
import { count, paragraphs } from '../../base/text.ts';

export const FIND_INPUT_DESCRIPTION =
  'Have a solver (CrossHair) search for an input that breaks a rule, or on which the patch changes a result. ' +
  'It follows the branches of Python code without side effects, so it finds rare inputs that examples miss. ' +
  'What it finds is run again without it, before the patch and with it.';

export const FIND_INPUT_GOAL =
  'contract: the code defines `contract`, which asserts a rule. Any exception breaks it. ' +
  'difference: the code defines `probe`, which returns plain data from the changed functions or their callers. It is compared before the patch and with it.';

export const FIND_INPUT_CODE =
  "A short Python module that imports from the project, run in the project's folder. " +
  'Give the function a few parameters of built-in types, such as `def contract(n: int, name: str, xs: list[int])`, and build other objects inside it. ' +
  'Return early on inputs that the rule is not about, and in a probe on those whose result the issue asks to change. Give each assert a message.';

/** The part of the critic's brief that asks for a search over many inputs. */
export function searchAdvice(facts: { hasSolver: boolean; testCommand: string }): string {
  const propertyTest = `write a property test in the project's own test framework: many generated inputs from a fixed seed, with only the libraries that it has, and the input in the failure's message. If it fails, the finding's example is one command that writes that test's file and runs it. The project's tests run with: ${facts.testCommand}`;
  return paragraphs(
    '# Search for a failing input',
    facts.hasSolver
      ? `Where the changed Python functions have no side effects, state the issue's rule as a contract for find_input, and have it look for a difference on the inputs that the issue is not about. For other code, ${propertyTest}`
      : `Where the issue states a rule that holds for many inputs, ${propertyTest}`,
  );
}

const USE_PROPERTY_TEST = 'Use a seeded property test instead.';

export function inputReplayed(found: {
  id: string;
  input: string;
  seen: string;
  passesBefore: boolean;
}): string {
  const { id, input, seen, passesBefore } = found;
  return paragraphs(
    `The solver found the input ${id}: ${input}\n${seen}`,
    `Run again without the solver, it fails with the patch, and ${passesBefore ? 'passes without it' : 'fails without it too'}.`,
    `That is a fault only if your code demands no more than was asked, and real use can reach this input. If so, report a finding with "${id}" as its example. If not, exclude such inputs and search again.`,
  );
}

export function inputNotReplayed(input: string): string {
  return `The solver suggested ${input}, but fresh checkouts without the solver did not confirm it, so it counts for nothing. The code may depend on time, chance, earlier calls or a file that you changed.`;
}

export function inputNotRun(input: string): string {
  return `The solver suggested ${input}, but it could not be run again without the solver, so it counts for nothing.`;
}

export function noInputFound(search: { isOutOfTime: boolean; paths: number; unrepeatable: number }): string {
  const { isOutOfTime, paths, unrepeatable } = search;
  const end = isOutOfTime ? 'ran out of time' : 'saw no more to try';
  return paragraphs(
    `No input found: the solver followed ${count(paths, 'path')} to the end, and ${end}. This is no proof that there is none.`,
    paths === 0 && 'The code may be too slow for it, or never end. Search a smaller function.',
    unrepeatable > 0 &&
      `${count(unrepeatable, 'path')} went another way when run again, so the solver may not be able to follow this code.`,
  );
}

export function notPureEnough(effect: string): string {
  return `Nothing was searched: the code ${effect}, and the solver refuses side effects. Search a part that has none. Failing that, use a seeded property test.`;
}

export function solverFailed(reason: string): string {
  return `The solver failed, which says nothing about the patch. ${reason}\n${USE_PROPERTY_TEST}`;
}

export function solverUnavailable(reason: string): string {
  return `The solver could not be installed, so do not call it again. ${reason}\n${USE_PROPERTY_TEST}`;
}
