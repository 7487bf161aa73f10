// Chooses which of CI's variables the sandbox gets, and fills in those whose values are secrets.
import type { Folder } from '../folder.ts';
import { readSettingsFiles } from '../settings-files.ts';
import { isResolved } from './expressions.ts';
import type { Variables } from '../../../sandbox/variables.ts';
import { serverOf } from './servers.ts';
import type { Services } from './services.ts';

/** These steer the runner, the installers or the compilers, all of which the sandbox sets up in its own way. */
const NOT_FOR_TESTS = new RegExp(
  [
    '^(CI|HOME|PATH|SHELL|USER|TERM|TMPDIR|CC|CXX|LD_\\w+|BASH_ENV|VIRTUAL_ENV|JAVA_HOME|PYTEST_ADDOPTS|PYTHON(HOME|WARNINGS|DEVMODE))$',
    '^(GITHUB|GH)_(TOKEN|ACTIONS|ENV|PATH|OUTPUT|WORKSPACE)$',
    '^(RUNNER|ACTIONS|FIXWRIGHT|PIP|UV|POETRY|PDM|PIPENV|HATCH|CONDA|NPM|YARN|PNPM|COREPACK|BUNDLE|CARGO|RUSTUP|S?CCACHE|DOCKER|COMPOSE|CODECOV|COVERALLS|COVERAGE|TURBO|NX)_',
    '^(TOX|NOX|COVERAGE$|RUSTC|RUST\\w*FLAGS|GO(OS|ARCH|PATH|ROOT|BIN|PROXY|FLAGS|TOOLCHAIN|\\w*CACHE|111MODULE)$)',
    '^((C|CXX|CPP|LD)FLAGS$|CMAKE_|VCPKG_|CONAN_)',
    '(_PROXY|COLORS?|(?<!API|APP)_VERSION|_REGISTRY)$',
  ].join('|'),
  'i',
);

/** Keys that the application signs with. Any value will do, unlike a key of someone else's API. */
const OWN_KEY =
  /^((DJANGO|FLASK|APP)_)?SECRET(_KEY(_BASE)?)?$|^(JWT|SESSION|COOKIE|(NEXT)?AUTH|(ACCESS|REFRESH)_TOKEN)(_ACCESS|_REFRESH)?_SECRET(_KEY)?$/;
const MADE_UP_KEY = 'made-up-for-tests-made-up-for-tests-made-up-for-tests';
const RUNNER_MARKERS = { GITHUB_ACTIONS: 'true', GITHUB_WORKFLOW: 'CI' };

/** `examples` are the values of `.env.example`, which stand in for unknown ones where the tests have services. */
export function usableVariables(
  given: Variables,
  services: Services = {},
  examples: Variables = {},
): Variables {
  const usable: Variables = {};
  for (const [name, value] of Object.entries(given)) {
    if (!/^[A-Za-z_]\w*$/.test(name) || NOT_FOR_TESTS.test(name)) continue;
    // With this value, setup would not install the test runner.
    if (name === 'NODE_ENV' && value === 'production') continue;
    // These would have a script start the tests, or their server, by a tool that the sandbox lacks.
    if (/^valgrind\b/.test(value) || (name.includes('DOCKER') && /^[\w./-]+:[\w.-]+$/.test(value))) continue;
    const isKnown = isResolved(value) && !/\$\(|`/.test(value);
    const chosen = isKnown
      ? value.replaceAll('host.docker.internal', 'localhost')
      : standIn(name, services, examples);
    if (chosen !== undefined) usable[name] = chosen;
  }
  return usable;
}

/**
 * Settings often choose CI's database by a variable that GitHub's runner sets. Those that no settings read stay unset,
 * because test runners change their output for them.
 */
export async function runnerMarkersReadBy(folder: Folder): Promise<Variables> {
  const settings = await readSettingsFiles(folder);
  const isRead = ([name]: [string, string]): boolean => settings.includes(name);
  return Object.fromEntries(Object.entries(RUNNER_MARKERS).filter(isRead));
}

/** The keys that an example file leaves empty for the developer to make up. */
export function missingKeys(examples: Variables): Variables {
  const names = Object.keys(examples).filter((name) => OWN_KEY.test(name) && examples[name] === '');
  return Object.fromEntries(names.map((name) => [name, MADE_UP_KEY]));
}

function standIn(name: string, services: Services, examples: Variables): string | undefined {
  if (OWN_KEY.test(name)) return MADE_UP_KEY;
  for (const { image, env, port } of Object.values(services)) {
    const server = serverOf(image);
    if (!server) continue;
    if (server.urlVariable.test(name)) {
      // The scheme may name the driver that the project installs, as in `postgresql+asyncpg`.
      const driver = /^\w+(\+\w+):\/\//.exec(examples[name] ?? '')?.[1] ?? '';
      return server.urlOf(env, port ?? server.port).replace('://', `${driver}://`);
    }
    if (/^(DB|DATABASE|POSTGRES|MYSQL|REDIS|MONGO(DB)?)_HOST$/.test(name)) return '127.0.0.1';
    if (/^(DB|DATABASE|POSTGRES|MYSQL)_PORT$/.test(name)) return String(port);
  }
  return Object.keys(services).length > 0 ? examples[name] || undefined : undefined;
}
