// Setup where there are several projects, of which some may be broken.
import type { Sandbox, ServiceError } from '../sandbox/sandbox.ts';
import { SetupError } from './environment.ts';
import { exportCommands, hasTestCommand, withNeeds } from './projects.ts';
import type { Project } from './recipe.ts';
import { runSetup, type SetupOptions } from './run-setup.ts';

/** Throws a `SetupError` that names the project. */
async function setUpProject(sandbox: Sandbox, project: Project, options: SetupOptions): Promise<void> {
  const command = project.commands.setup?.trim();
  if (!command) return;
  const setup = [...exportCommands(project.env), command].join('\n');
  const recipe = { ...options.recipe, directory: project.directory, commands: { setup } };
  try {
    await runSetup(sandbox, { ...options, recipe });
  } catch (error) {
    if (!(error instanceof SetupError)) throw error;
    const message = `Project \`${project.name}\`: ${error.message}`;
    throw new SetupError(message, error.command, error.result, error.refusedHosts);
  }
}

/**
 * Sets the trusted commit up, and returns the hosts that it reached and the projects that failed. Throws `SetupError`
 * only if no project with tests is left.
 */
export async function setUpAll(
  sandbox: Sandbox,
  options: SetupOptions & { onProgress: (line: string) => void },
): Promise<{ hosts: string[]; brokenProjects: string[] }> {
  const { recipe, onProgress } = options;
  if (!recipe.projects) {
    onProgress(`Running setup: ${recipe.commands.setup?.trim()}`);
    return { hosts: await runSetup(sandbox, options), brokenProjects: [] };
  }
  const hosts: string[] = [];
  // A broken project's hosts stay open too, since its test runs try its setup again.
  const onReached = (reached: readonly string[]): void => void hosts.push(...reached);
  const failures = new Map<string, SetupError>();
  for (const project of recipe.projects.filter(({ commands }) => commands.setup)) {
    onProgress(`Running setup of ${project.name}: ${project.commands.setup}`);
    try {
      await setUpProject(sandbox, project, { ...options, onReached });
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      onProgress(error.message);
      failures.set(project.name, error);
    }
  }
  const [firstFailure] = failures.values();
  const hasWorkingProject = recipe.projects.some(
    (project) => hasTestCommand(project) && !failures.has(project.name),
  );
  if (firstFailure && !hasWorkingProject) throw firstFailure;
  return { hosts: [...new Set(hosts)].sort(), brokenProjects: [...failures.keys()] };
}

/**
 * Sets up again, for a tree with other dependencies or a sandbox without a snapshot. For one project, that is its own
 * setup and that of what it needs. For all, a failure is left for that project's test runs to report.
 */
export async function setUpAgain(
  sandbox: Sandbox,
  options: SetupOptions & { project?: Project; brokenProjects: readonly string[] },
): Promise<void> {
  const { recipe, project: wanted, brokenProjects } = options;
  if (!recipe.projects) {
    await runSetup(sandbox, options);
    return;
  }
  for (const project of wanted ? withNeeds(recipe.projects, [wanted]) : recipe.projects) {
    if (project !== wanted && brokenProjects.includes(project.name)) continue;
    await setUpProject(sandbox, project, options).catch((error: unknown) => {
      if (wanted || !(error instanceof SetupError)) throw error;
    });
  }
}

export function describeBrokenProject(name: string): string {
  return `The setup of project \`${name}\` failed, so its tests may not run.`;
}

/** A project's service that cannot start, as a failure of that project's setup. */
export function failedStartOf({ service, message }: ServiceError): SetupError {
  const result = { ending: 'exited', exitCode: 1, output: message, omittedBytes: 0, durationMs: 0 } as const;
  return new SetupError(`The service "${service}" cannot start.`, `start the service ${service}`, result, []);
}
