import type { Project } from '../../../src/environment/recipe.ts';
import { combineVerdicts } from '../../../src/verify/projects/combine-verdicts.ts';

const project = (name: string, needs: string[] = []): Project => ({
  name,
  directory: name,
  commands: { test: 'npm test' },
  env: {},
  sources: {},
  needs,
});

test("a changed project whose tests could not run is untested, though another's tests use its code", () => {
  const [lib, app] = [project('lib'), project('app', ['lib'])];
  const combined = combineVerdicts(
    [
      { project: lib, draft: { verdict: 'unverified', reason: 'Setup failed.' }, testFiles: [] },
      { project: app, draft: { verdict: 'passing', reason: 'All pass.', untested: [] }, testFiles: [] },
    ],
    { projects: [lib, app], changedPaths: ['lib/sum.js'] },
  );
  expect(combined).toMatchObject({
    verdict: 'passing',
    reason: expect.stringMatching(/^`lib\/` changed and was not tested/),
    untested: ['lib/'],
    untouchedProjects: [],
  });
});

test('audits that ran side by side count once', () => {
  const projects = [project('lib'), project('app')];
  const verdicts = projects.map((each, index) => ({
    project: each,
    draft: { verdict: 'proven' as const, reason: 'Proven.', auditMs: 900 + index },
    testFiles: [],
  }));
  expect(combineVerdicts(verdicts, { projects, changedPaths: [] }).auditMs).toBe(901);
});
