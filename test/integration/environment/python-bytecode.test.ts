import { compilePythonModules } from '../../../src/environment/python-bytecode.ts';
import { createEnvironment } from '../../support/environment.ts';
import { describeWith } from '../verify/project.ts';

describeWith('python3 --version')("a large Python project's bytecode", () => {
  it('is made for the product alone, and is not used for an edit of the same size and time', async () => {
    const modules = Array.from({ length: 100 }, (_, index) => [`shop/m${index}.py`, 'VALUE = 1\n']);
    const files = { ...Object.fromEntries(modules), 'shop/broken.py': ')(', 'tests/test_shop.py': '' };
    const { open, repository, commit } = await createEnvironment({ files });
    const { sandbox } = await open();
    await compilePythonModules(sandbox, { files: await repository.listFiles(commit) });

    const script = `
      find . -name '*.pyc' | cut -d/ -f2 | uniq -c
      cp -p shop/m7.py old && echo 'VALUE = 2' >shop/m7.py && touch -r old shop/m7.py
      python3 -c 'from shop import m7; print(m7.VALUE)'`;
    const { output } = await sandbox.run(script, { timeoutMs: 30_000 });
    expect(output.trim().split(/\s+/)).toEqual(['100', 'shop', '2']);
  });
});
