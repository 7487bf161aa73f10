import type { Command } from 'commander';
import type { Result } from '../output.ts';
import type { RepositoryFlags } from '../target.ts';

/** Any flag that is about a repository asks for that repository's check, which spends nothing on a model. */
export async function doctorCommand(flags: RepositoryFlags, command: Command): Promise<Result> {
  const given = Object.keys(flags).filter((name) => command.getOptionValueSource(name) === 'cli');
  return given.some((name) => name !== 'json')
    ? (await import('./repository.ts')).checkRepository(flags)
    : (await import('./setup.ts')).checkSetUp();
}
