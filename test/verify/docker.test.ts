import { connectTestDocker, describeDocker } from '../support/docker.ts';
import { createProject } from './project.ts';

// The image has only bash and git, so the suite is shell scripts that print TAP.
const RUNNER = `count=0
for test in tests/*.sh; do
  count=$((count + 1))
  if bash "$test"; then echo "ok $count - $test"; else echo "not ok $count - $test"; failed=1; fi
done
echo "1..$count"
exit "\${failed:-0}"
`;

describeDocker('the verifier in Docker', () => {
  it('proves a fix, with every run in a container of its own', async () => {
    const project = await createProject({
      provider: await connectTestDocker(),
      config: { network: 'none' },
      files: {
        'add.sh': 'echo $((${1#-} + $2))\n',
        'run.sh': RUNNER,
        'tests/adds.sh': '[ "$(bash add.sh 1 2)" = 3 ]\n',
        'tests/fresh.sh': 'mkdir /tmp/left-behind\n',
      },
      commands: { test: 'bash run.sh' },
    });
    const result = await project.verify({
      'add.sh': 'echo $(($1 + $2))\n',
      'tests/negative.sh': '[ "$(bash add.sh -1 2)" = 1 ]\n',
    });
    expect(result).toMatchObject({
      verdict: 'proven',
      failToPass: ['tests/negative.sh'],
      totals: { passed: 3, failed: 0, skipped: 0 },
      warnings: [],
    });
  });
});
