import { findProjects, unreachedPlaces } from '../../../src/verify/suites/projects.ts';

async function unreached(paths: string, test: string, directory: string, tests?: { file?: string }[]) {
  const entries = paths.split(' ').map((path) => ({ path, mode: '100644', id: path, sizeBytes: 0 }));
  const repository = {
    listFiles: () => Promise.resolve(entries),
    readBlob: () => Promise.resolve(Buffer.alloc(0)),
  };
  return unreachedPlaces(
    await findProjects(repository, 'tree', { commands: { test }, directory, env: {} }, tests),
  );
}

describe('the projects that a command does not reach', () => {
  const two =
    'backend/requirements.txt backend/app.py backend/tests/test_app.py frontend/package.json frontend/a.js';

  it.each([
    [two, 'pytest', 'backend', ['frontend/']],
    [two, 'cd backend\npython3 -m pytest', '', ['frontend/']],
    [two, 'pytest backend', '', ['frontend/']],
    [two, '(cd backend && pytest) && (cd frontend && npm test)', '', []],
    [two, 'pytest backend && npm --prefix frontend test', '', []],
    [two, 'make test', '', []],
    ['CMakeLists.txt a.c test/CMakeLists.txt test/a_tests.py test/test_b.py', 'ctest', '', []],
    ['CMakeLists.txt a.c test/test_b.py', 'ctest', '', ['test/']],
    ['backend/test_a.py frontend/a.test.js', 'pytest', '', ['frontend/']],
    [
      'setup.py app/a.py app/a.js tests/test_a.py package.json js_tests/a.test.js',
      'pytest',
      '',
      ['js_tests/'],
    ],
    ['setup.py app/a.py package.json eslint.config.js docs/package.json docs/a.js', 'pytest', '', []],
    [
      'package.json a.test.js packages/a/package.json packages/a/a.js test/app/package.json test/app/a.js',
      'jest',
      '',
      [],
    ],
    ['setup.py a.py tests/test_a.py tests/data/a.js tests/data/b.rb', 'pytest', '', []],
  ])('in %s, by %j in "%s"', async (paths, test, directory, expected) => {
    expect(await unreached(paths, test, directory)).toEqual(expected);
  });

  it('goes by the tests that ran, where a run has told their files', async () => {
    const paths = 'package.json a/package.json a/a.test.ts b/package.json b/b.test.ts c/package.json c/c.ts';
    expect(await unreached(paths, 'jest', '', [{ file: 'a/dist/a.test.js' }])).toEqual(['b/']);
    expect(
      await unreached('app/ab_test.py tests/test_a.py', 'pytest', '', [{ file: 'tests/test_a.py' }]),
    ).toEqual([]);
    expect(await unreached(paths, 'jest', '', [{ file: 'a/a.test.ts' }, {}])).toEqual([]);
  });
});
