import { once } from 'node:events';
import { startApp, type ProcessRole } from '../app/app.ts';
import type { CheckGroup } from '../base/diagnosis.ts';
import { ConfigError, messageOf } from '../base/errors.ts';
import { createRedactor } from '../base/redact.ts';
import { createLogger } from '../config/logger.ts';
import { configuredApp, loadSettings, requireApp, type Settings } from '../config/settings.ts';
import { createModel } from '../model/create-model.ts';
import { otherModelsOf } from '../render/spending.ts';
import { NO_MODEL } from '../round/context.ts';
import { checkGroups } from './doctor/check-groups.ts';
import { applySettings } from './inputs.ts';
import { interruption, progress, type Result } from './output.ts';
import { resourcesFrom, type SandboxKind } from './resources.ts';

/** The process exits this long after a signal, even if the database hangs. Its sandboxes end with it. */
const EXIT_DEADLINE_MS = 19_000;

export async function serveCommand(flags: { role: ProcessRole; sandbox?: SandboxKind }): Promise<Result> {
  const { role, sandbox } = flags;
  if (sandbox === 'host')
    throw new ConfigError(
      "serve runs strangers' issues, so it needs Docker's isolation and refuses the host sandbox.",
    );
  const settings = await applySettings(loadSettings());
  if (role !== 'all' && !settings.store.databaseUrl) {
    throw new ConfigError(
      `--role ${role} shares its work through PostgreSQL. Set DATABASE_URL, or leave --role out to use the embedded database.`,
    );
  }
  if (role === 'all') configuredApp(settings);
  else requireApp(settings);

  // The App gets its own redactor, so that the tokens that it adds hour by hour never displace the operator's secrets.
  const redactor = createRedactor(settings.secrets);
  const logger = createLogger({ level: settings.logLevel, redactor });
  const model = settings.model && createModel(settings.model, { onWarning: (text) => logger.warn(text) });
  const resources = resourcesFrom(settings, 'docker', model);
  const signal = interruption();
  signal.addEventListener('abort', () => {
    const giveUp = (): void => {
      logger.error('Could not hand work back in time; it passes on when its heartbeat is missed');
      process.exit(1);
    };
    setTimeout(giveUp, EXIT_DEADLINE_MS).unref();
  });
  const store = { ...settings.store, whileStarting: signal };
  const checksOf = (now: Settings): CheckGroup[] => checkGroups(now, signal, role !== 'web');
  const [app, dockerProblem] = await Promise.all([
    startApp({ settings: { ...settings, store }, role, resources, logger, redactor, checksOf }),
    role === 'web' ? undefined : resources.sandboxes().then(() => undefined, messageOf),
  ]);

  const lines = [
    app.url ? `Fixwright is listening on ${app.url}` : 'Fixwright is working on the queue',
    settings.store.databaseUrl
      ? 'Database: PostgreSQL'
      : `Database: embedded, in ${settings.dataDir} (not safe against power loss; DATABASE_URL is)`,
    role !== 'web' &&
      (settings.model
        ? `Model: ${settings.model.name}${otherModelsOf(settings.model)}`
        : (settings.modelProblem ?? `Missing: ${NO_MODEL} Put them in .env and restart.`)),
    dockerProblem && `Missing: ${dockerProblem}`,
    app.url && settings.app && dashboardLine(settings.server, app.url),
    app.setupUrl && `No GitHub App is registered yet. Register one here:\n\n  ${app.setupUrl}\n`,
  ];
  progress(lines.filter(Boolean).join('\n'));

  if (!signal.aborted) await once(signal, 'abort');
  logger.info('Handing unfinished work back to the queue');
  await app.close();
  return { exitCode: 0, json: { stopped: true } };
}

function dashboardLine({ adminToken, publicUrl }: Settings['server'], localUrl: string): string {
  return adminToken
    ? `Dashboard: ${publicUrl ?? localUrl}/runs/dashboard (sign in with FIXWRIGHT_ADMIN_TOKEN)`
    : 'Dashboard: closed, until FIXWRIGHT_ADMIN_TOKEN is set';
}
