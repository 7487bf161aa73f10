import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { createReadStream, readdirSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { basename, join } from 'node:path';
import { packageFile } from '../../../src/base/package-files.ts';
import { eventsOf } from '../../../src/events/run-event.ts';
import { doubtsOfRound } from '../../../src/render/doubts.ts';
import { connectTestDocker, describeDocker } from '../../support/docker.ts';
import { createRepository } from '../../support/git.ts';
import { bash, call, step, submit } from '../../support/replies.ts';
import { solveWith } from '../../support/solve.ts';
import { tempDirectory } from '../../support/temp.ts';

const FILES = {
  'shop/__init__.py': '',
  'shop/rates.py': 'def is_free(cents):\n    return False\n',
  // The solver has a module of this name too.
  'versions.py': 'FEE = 499\n',
  'shop/cart.py': `from shop.rates import is_free
from versions import FEE

def shipping(cents):
    return 0 if is_free(cents) else FEE

def log(cents):
    open("orders.log", "a").write(str(cents))
`,
};

const wheels = tempDirectory();
// The sandbox's image has Debian 12's Python.
const download = spawnSync('python3', [
  ...'-m pip download --quiet --no-deps --only-binary :all: --python-version 3.11'.split(' '),
  ...['--requirement', packageFile('assets/solver/requirements.txt'), '--dest', wheels],
]);
const isSkipped = download.status !== 0 && process.env.CI !== 'true';
if (isSkipped) process.stderr.write('\n*** SKIPPED, PIP CANNOT FETCH CROSSHAIR: the solver ***\n\n');

/** Serves the wheels as a mirror would. */
const mirror = createServer(({ url = '/' }, response) => {
  if (url !== '/') return void createReadStream(join(wheels, basename(url))).pipe(response);
  const links = readdirSync(wheels).map((name) => `<a href="${name}">${name}</a>`);
  response.setHeader('content-type', 'text/html').end(links.join('\n'));
});
afterAll(() => void mirror.close());

async function configWithMirror() {
  await once(mirror.listen(0, '127.0.0.2'), 'listening');
  const host = `127.0.0.2:${(mirror.address() as AddressInfo).port}`;
  const env = { PIP_NO_INDEX: '1', PIP_FIND_LINKS: `http://${host}/` };
  return JSON.stringify({ solver: true, test: 'python3 -c "import shop.cart"', network: [host], env });
}

const search = (goal: string, code: string) =>
  call('find_input', { goal, code: `from shop.cart import *\n${code}`, seconds: 60 });

describeDocker('the solver', () => {
  (isSkipped ? test.skip : test)(
    'is installed in the sandbox, finds the one input that breaks a rule or differs, and refuses side effects',
    async () => {
      expect(download).toMatchObject({ status: 0 });
      const provider = await connectTestDocker({ allowHosts: ['127.0.0.2'] });
      const finding = { kind: 'requirement', text: 'Exactly $50 is not free.', example: 'S1' };
      const { round, results } = await solveWith(
        [
          step(bash("sed -i 's/False/cents > 5000 or cents == 1234/' shop/rates.py"), submit()),
          step(
            search('contract', 'def contract(n: int):\n    assert n < 5000 or shipping(n) == 0, "not free"'),
            search('difference', 'def probe(n: int):\n    return shipping(n) if n < 5000 else None'),
            search('contract', 'def contract(n: int):\n    log(n)'),
          ),
          step(call('report', { findings: [finding] })),
          step(submit()),
        ],
        { directory: createRepository(FILES), config: await configWithMirror(), review: true, provider },
      );
      expect(eventsOf(round.events, 'solver.searched').map((event) => event.search)).toMatchObject([
        { outcome: 'replayed', found: { input: 'n=5000' } },
        { outcome: 'replayed', found: { input: 'n=1234' } },
        { outcome: 'impure' },
      ]);
      expect(results).toContainEqual(expect.stringContaining('Before the patch: 499\nWith it: 0'));
      expect(doubtsOfRound(round)).toMatchObject([
        { evidence: expect.stringMatching(/found the input n=5000[^]*broken: AssertionError\('not free'\)/) },
      ]);
    },
    240_000,
  );
});
