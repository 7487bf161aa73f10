import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { cli } from '../../support/cli.ts';
import { createRepository } from '../../support/git.ts';
import { sample } from '../../support/replies.ts';

test('doctor names the projects that the test command does not reach', async () => {
  const repository = createRepository({ ...sample.files, 'api/requirements.txt': '', 'api/app.py': '' });
  expect(await cli(['doctor', '--sandbox', 'host', '--repo', repository, '--json'])).toMatchObject({
    exitCode: 0,
    json: { works: true, untested: ['api/'] },
  });
});

test('doctor judges each project, and --init writes them once', async () => {
  const manifest = JSON.stringify({ scripts: { test: 'node --test' } });
  const suite = (failFrom: number) =>
    `for (let n = 0; n < 40; n++) require('node:test')('case ' + n, () => {
      if (n >= ${failFrom}) throw new Error('connect ECONNREFUSED 127.0.0.1:5432');
    });`;
  const repository = createRepository({
    'api/package.json': manifest,
    'api/a.test.js': suite(2),
    'web/package.json': manifest,
    'web/a.test.js': suite(40),
  });
  const command = ['doctor', '--sandbox', 'host', '--repo', repository, '--init', '--json'];
  expect(await cli(command)).toMatchObject({
    exitCode: 1,
    json: {
      works: false,
      status: 'partly-works',
      totals: { passed: 42, failed: 38, skipped: 0 },
      remedy: expect.stringContaining('`services`'),
      projects: [
        { name: 'api', status: 'partly-works', totals: { passed: 2, failed: 38 } },
        { name: 'web', status: 'works', totals: { passed: 40, failed: 0 } },
      ],
    },
  });
  expect(readFileSync(join(repository, '.github/fixwright.yml'), 'utf8')).toContain('projects:\n  api:\n');
  expect(await cli(command)).toMatchObject({ exitCode: 2 });
});
