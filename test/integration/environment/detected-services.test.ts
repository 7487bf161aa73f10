import { defaultRepoConfig } from '../../../src/config/repo-config.ts';
import { detectRecipe } from '../../../src/environment/detect/detect-recipe.ts';
import { openLocalRepository } from '../../../src/git/local-repository.ts';
import { runSuite } from '../../../src/verify/suites/suite-run.ts';
import { connectTestDocker, describeDocker } from '../../support/docker.ts';
import { createEnvironment } from '../../support/environment.ts';
import { createRepository } from '../../support/git.ts';
import { importPostgresImage } from '../../support/postgres-image.ts';
import { describeWithPostgres } from '../../support/postgres.ts';

/** Speaks just enough of PostgreSQL's protocol, so that the sample has nothing to install. */
const CLIENT = String.raw`
const url = new URL(process.env.DATABASE_URL);
function message(type, body) {
  const length = Buffer.alloc(4);
  length.writeUInt32BE(body.length + 4);
  return Buffer.concat([Buffer.from(type), length, Buffer.from(body)]);
}
module.exports = async function query(sql) {
  const socket = require('node:net').connect(url.port, url.hostname);
  const login = ['user', url.username, 'database', url.pathname.slice(1), '', ''].join('\0');
  socket.write(message('', '\0\x03\0\0' + login));
  socket.write(Buffer.concat([message('p', url.password + '\0'), message('Q', sql + '\0'), message('X', '')]));
  const reply = await require('node:stream/consumers').text(socket);
  if (/SERROR|SFATAL/.test(reply)) throw new Error(reply);
  return reply;
};`;

const TEST = `
const query = require('./db.js');
require('node:test')('stores the first note', async () => {
  const reply = await query("INSERT INTO notes VALUES (1); SELECT 'notes: ' || count(*) FROM notes");
  require('node:assert').match(reply, /notes: 1/);
});`;

const workflowWith = (image: string) => `
on: pull_request
env:
  DB_NAME: notes_test
jobs:
  test:
    runs-on: ubuntu-latest
    services:
      db:
        image: ${image}
        env:
          POSTGRES_USER: app
          POSTGRES_PASSWORD: \${{ secrets.DB_PASSWORD }}
          POSTGRES_DB: \${{ env.DB_NAME }}
        ports: ['5433:5432']
    env:
      DATABASE_URL: postgres://app:\${{ secrets.DB_PASSWORD }}@127.0.0.1:5433/\${{ env.DB_NAME }}
    steps:
      - uses: actions/checkout@v4
      - run: npm run migrate
      - run: npm test
`;

describeDocker('in Docker', () => {
  describeWithPostgres('an application whose CI starts PostgreSQL', () => {
    test('is tested with no configuration, on a new and migrated database each time', async () => {
      const directory = createRepository({
        '.github/workflows/ci.yml': workflowWith(await importPostgresImage()),
        'package.json': JSON.stringify({ scripts: { migrate: 'node migrate.js', test: 'node --test' } }),
        'db.js': CLIENT,
        'migrate.js': `require('./db.js')('CREATE TABLE notes (id int PRIMARY KEY)');`,
        'notes.test.js': TEST,
      });
      const local = await openLocalRepository(directory);
      const recipe = await detectRecipe(local.repository, local.head, defaultRepoConfig()).finally(() =>
        local.close(),
      );
      const { environment, commit } = await createEnvironment({
        provider: await connectTestDocker(),
        directory,
        recipe,
      });

      // With anything left from the first run, both the migration and the test would fail in the second.
      const passed = { exitCode: 0, tests: [{ status: 'passed' }] };
      expect(await runSuite(environment, { commit })).toMatchObject(passed);
      expect(await runSuite(environment, { commit })).toMatchObject(passed);
    });
  });
});
