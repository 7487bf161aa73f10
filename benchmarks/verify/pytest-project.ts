import {
  CHANGED,
  MODULES,
  nameOf,
  TEST_SECONDS,
  TESTS_PER_MODULE,
  type Files,
  type MadeUpProject,
} from './made-up-project.ts';

const WORK = `import time


def work():
    end = time.process_time() + ${TEST_SECONDS}
    while time.process_time() < end:
        pass
`;

function source(fee: string, discount: string): string {
  return `def fee(amount):
    return ${fee}


def label(amount):
    whole, cents = divmod(amount, 100)
    return f"{whole}.{cents:02d}"


def parse(text):
    whole, cents = text.split(".")
    return int(whole) * 100 + int(cents)


def discounted(amount, discount):
    return ${discount}
`;
}

function test(name: string, ...assertions: string[]): string {
  const checks = assertions.map((assertion) => `    assert ${assertion}\n`).join('');
  return `\n\ndef test_${name}():\n    work()\n${checks}`;
}

function tests(index: number): string {
  const cases = Array.from({ length: TESTS_PER_MODULE }, (_, at) =>
    at % 2 === 0
      ? test(`fee_${at}`, `tariff.fee(${at + 1}00) == ${at + 1}`)
      : test(`label_${at}`, `tariff.parse(tariff.label(${at}05)) == ${at}05`),
  );
  return importsOf(index) + cases.join('');
}

function importsOf(index: number): string {
  return `from shop import ${nameOf(index)} as tariff\nfrom shop.work import work\n`;
}

/** `badFix` is the fix done so that it breaks an old test. */
export function pytestProject(): MadeUpProject & { badFix: Files; newTest: string } {
  const base: Files = {
    '.gitignore': '__pycache__/\n',
    'requirements.txt': 'pytest\n',
    'shop/__init__.py': '',
    'shop/work.py': WORK,
  };
  for (let index = 0; index < MODULES; index += 1) {
    base[`shop/${nameOf(index)}.py`] = source('amount // 100', 'amount - discount');
    base[`tests/test_${nameOf(index)}.py`] = tests(index);
  }
  const testFile = `tests/test_${nameOf(CHANGED)}.py`;
  const added = test('never_negative', 'tariff.fee(-100) == 0', 'tariff.discounted(1, 2) == 0');
  const fixWith = (fee: string): Files => ({
    [`shop/${nameOf(CHANGED)}.py`]: source(fee, 'max(amount - discount, 0)'),
    [testFile]: tests(CHANGED) + added,
  });
  const independent = [test('no_refund', 'tariff.fee(-500) == 0'), test('fee_stays', 'tariff.fee(500) == 5')];
  return {
    command: 'python -m pytest',
    base,
    independentTests: { 'tests/test_negative_amounts.py': importsOf(CHANGED) + independent.join('') },
    fix: fixWith('max(amount, 0) // 100'),
    badFix: fixWith('max(amount, 0) // 10'),
    newTest: `${testFile}::test_never_negative`,
  };
}
