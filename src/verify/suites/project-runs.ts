// Several projects' runs as one, with each test named by its project.
import { NAME_SEPARATOR } from './reports/report.ts';
import type { ExecutedRun } from './executed-run.ts';

export interface ProjectRun {
  project: string;
  run: ExecutedRun;
  /** What went wrong, as a clause, if the run has no results or only some. */
  problem?: string;
}

export function nameInProject(project: string, name: string): string {
  return name === '' ? project : project + NAME_SEPARATOR + name;
}

/** A project with a problem counts as one fault over all its tests, so that the others' results stand. */
export function combineRuns(command: string, parts: readonly ProjectRun[]): ExecutedRun {
  const runs = parts.map(({ run }) => run);
  const reporting = parts.flatMap(({ project, run }) => (run.kind === 'per-test' ? { project, ...run } : []));
  const failed = runs.find(({ exitCode }) => exitCode !== 0);
  if (failed && reporting.length === 0 && parts.every(({ problem }) => problem)) return failed;

  const problems = parts.flatMap(({ project, run, problem }) =>
    problem ? { project, problem, output: run.output } : [],
  );
  const failingLast = parts.toSorted((a, b) => Number(a.run.exitCode !== 0) - Number(b.run.exitCode !== 0));
  const execution = {
    command,
    ending: 'exited',
    exitCode: failed?.exitCode ?? 0,
    durationMs: runs.reduce((sum, { durationMs }) => sum + durationMs, 0),
    output: failingLast.map(({ project, run }) => `In ${project}:\n${run.output}`).join('\n'),
    brokenProjects: problems.map(({ project, problem }) => ({ project, problem })),
  } as const;
  if (reporting.length === 0) return { kind: 'exit-code', ...execution };

  const ownFaults = reporting.flatMap(({ project, faults }) =>
    faults.map((fault) => ({
      ...fault,
      name: nameInProject(project, fault.name),
      scope: nameInProject(project, fault.scope),
    })),
  );
  const projectFaults = problems.map(({ project, problem, output }) => ({
    name: project,
    scope: project,
    message: `${problem}\n${output}`,
  }));
  return {
    kind: 'per-test',
    ...execution,
    runners: [...new Set(reporting.flatMap(({ runners }) => runners))],
    tests: reporting.flatMap(({ project, tests }) =>
      tests.map((test) => ({ ...test, name: nameInProject(project, test.name) })),
    ),
    faults: [...ownFaults, ...projectFaults],
    complete: true,
  };
}
