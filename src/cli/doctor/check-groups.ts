import { failureFrom, skipped, type CheckGroup } from '../../base/diagnosis.ts';
import type { Settings } from '../../config/settings.ts';
import { APP_CHECKS, checkApp } from '../../github/setup/check-app.ts';
import { checkDatabase } from '../../store/check-database.ts';
import { checkGit, checkSandboxes } from './check-machine.ts';
import { checkModels } from './check-model.ts';

/** The checks of everything that `serve` needs, for `doctor` and for the set-up page. */
export function checkGroups(settings: Settings, signal: AbortSignal, doesWork = true): CheckGroup[] {
  const app: CheckGroup = {
    start() {
      const findings = checkApp(settings);
      return Object.fromEntries(APP_CHECKS.map((name) => [name, findings.then((all) => all[name])]));
    },
    watched: APP_CHECKS,
  };
  const database: CheckGroup = {
    start: () => ({
      database: checkDatabase(settings.store).catch((error: unknown) =>
        failureFrom(error, 'Check DATABASE_URL and FIXWRIGHT_DATA_DIR.'),
      ),
    }),
  };
  if (!doesWork) {
    const elsewhere = skipped(
      'Docker and the model are not checked here. Run "fixwright doctor" on a worker.',
    );
    return [app, database, { start: () => ({ workers: Promise.resolve(elsewhere) }) }];
  }
  return [
    app,
    { start: () => ({ git: checkGit() }) },
    { start: () => checkSandboxes(settings.docker, signal), watched: ['docker'] },
    database,
    { start: () => checkModels(settings.model, signal, settings.modelProblem) },
  ];
}
