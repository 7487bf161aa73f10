// The part of the brief that says what the harness will and will not check in this repository.
import { joinLines, oneLine } from '../../base/text.ts';
import type { Limits } from '../../config/repo-config.ts';
import type { Recipe } from '../../environment/recipe.ts';
import type { Verification } from '../../events/verification.ts';

const TOOLS = [
  { command: 'format', name: 'formatter' },
  { command: 'lint', name: 'linter' },
  { command: 'typecheck', name: 'type checker' },
] as const;

interface Checks {
  recipe: Recipe;
  limits: Limits;
  /** Where the projects are that the test command does not reach. */
  unreached: readonly string[];
  /** The run's latest verification, which shows how the suite behaves. */
  earlier?: Verification;
  /** The formatter is not run on a merge, which holds other people's files. */
  isMerge: boolean;
}

export function describeChecks(checks: Checks): string {
  const { recipe, limits, unreached, earlier } = checks;
  if (!recipe.commands.test?.trim()) {
    return 'No test command is known, so the harness cannot verify a patch here. Check your work as well as you can.';
  }
  return joinLines(
    unreached.length > 0 &&
      `The test command does not reach the tests of ${oneLine(unreached.map((place) => `\`${place}\``).join(', '), 600)}. A change there is reported as not tested, so check it yourself if you can, and say how in your summary.`,
    recipe.projects
      ? 'The harness runs the tests of the projects that your patch changes and of those that need them, and names each test `PROJECT › TEST`.'
      : `The harness runs the test command in ${recipe.directory ? `\`${recipe.directory}/\`` : "the repository's top folder"}, and no other tests.`,
    earlier?.scope?.kind === 'related'
      ? `It takes over ${limits.testSeconds} s, so only the tests related to your change are run.`
      : `If it takes over ${limits.testSeconds} s, at most the tests related to your change are run.`,
    earlier?.evidence === 'exit-code' &&
      'It gives no result per test, so a patch can pass but not be proven.',
    describeTools(checks),
  );
}

function describeTools({ recipe, isMerge }: Checks): string {
  const running = TOOLS.filter(
    ({ command }) => recipe.commands[command]?.trim() && !(isMerge && command === 'format'),
  );
  const others = TOOLS.filter((tool) => !running.includes(tool));
  return [
    running.length > 0 &&
      `The harness also runs these commands: ${running.map(({ command }) => command).join(', ')}.`,
    others.length > 0 && `The harness runs no ${others.map(({ name }) => name).join(' and no ')}.`,
  ]
    .filter(Boolean)
    .join(' ');
}
