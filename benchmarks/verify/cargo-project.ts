import {
  CHANGED,
  MODULES,
  nameOf,
  TEST_SECONDS,
  TESTS_PER_MODULE,
  type Files,
  type MadeUpProject,
} from './made-up-project.ts';

/** The standard library has no clock of processor time, so this asks Linux for CLOCK_THREAD_CPUTIME_ID. */
const WORK = `extern "C" {
    fn clock_gettime(clock: i32, time: *mut [i64; 2]) -> i32;
}

fn busy_seconds() -> f64 {
    let mut time = [0; 2];
    unsafe { clock_gettime(3, &mut time) };
    time[0] as f64 + time[1] as f64 / 1e9
}

pub fn work() {
    let end = busy_seconds() + ${TEST_SECONDS};
    while busy_seconds() < end {}
}
`;

function test(name: string, ...assertions: string[]): string {
  const checks = assertions.map((assertion) => `        assert!(${assertion});\n`).join('');
  return `\n    #[test]\n    fn ${name}() {\n        work();\n${checks}    }\n`;
}

/** A module with its unit tests, as is usual in Rust. */
function source(fee: string, discount: string, addedTest = ''): string {
  const cases = Array.from({ length: TESTS_PER_MODULE }, (_, at) =>
    at % 2 === 0
      ? test(`fee_${at}`, `fee(${at + 1}00) == ${at + 1}`)
      : test(`label_${at}`, `label(${at}05) == "${at}.05"`),
  );
  return `pub fn fee(amount: i64) -> i64 {
    ${fee}
}

pub fn label(amount: i64) -> String {
    let (whole, cents) = (amount / 100, amount % 100);
    format!("{whole}.{cents:02}")
}

pub fn discounted(amount: i64, discount: i64) -> i64 {
    ${discount}
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::work::work;
${cases.join('')}${addedTest}}
`;
}

export function cargoProject(): MadeUpProject {
  const names = Array.from({ length: MODULES }, (_, index) => nameOf(index));
  const base: Files = {
    '.gitignore': 'target/\nCargo.lock\n',
    'Cargo.toml': '[package]\nname = "shop"\nversion = "0.1.0"\nedition = "2021"\n',
    'src/lib.rs': [...names, 'work'].map((name) => `pub mod ${name};\n`).join(''),
    'src/work.rs': WORK,
    ...Object.fromEntries(
      names.map((name) => [`src/${name}.rs`, source('amount / 100', 'amount - discount')]),
    ),
  };
  const added = test('never_negative', 'fee(-100) == 0', 'discounted(1, 2) == 0');
  const independent = `mod negative_amounts {
    use shop::${nameOf(CHANGED)}::fee;
    use shop::work::work;
${test('no_refund', 'fee(-500) == 0')}${test('fee_stays', 'fee(500) == 5')}}
`;
  return {
    command: 'cargo test',
    base,
    fix: {
      [`src/${nameOf(CHANGED)}.rs`]: source('amount.max(0) / 100', '(amount - discount).max(0)', added),
    },
    independentTests: { 'tests/negative_amounts.rs': independent },
  };
}
