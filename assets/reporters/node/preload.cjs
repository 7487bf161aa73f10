// Loaded by every Node process that the test command starts; attaches a reporter to those that are runners.
const { ChildProcess } = require('child_process');
const { realpathSync } = require('fs');
const Module = require('module');
const { basename, join } = require('path');
const { faultOf, hasSelection, isSelected, onlyTitles, openReport } = require('./report.cjs');

const SHIMS = join(__dirname, '..', 'bin');
const JEST = /\/(jest(-cli)?\/bin\/jest\.js|react-scripts\/scripts\/test\.js)$/;
const VITEST = /\/vitest\/(vitest\.mjs|dist\/cli\.m?js)$/;
const AVA = /\/ava\/(entrypoints\/)?cli\.m?js$/;
const MOCHA_RUNNER = /\/mocha\/lib\/runner\.c?js$/;

function mainScript() {
  try {
    return realpathSync(process.argv[1]);
  } catch (error) {
    return '';
  }
}

/** Adds options, and drops those that stop at the first failure. */
function addOptions(options) {
  const given = process.argv.splice(2);
  const isBail = (argument) => /^(--bail(=.*)?|-b)$/.test(argument);
  const kept = given.filter((argument, i) => !isBail(argument) && !(isBail(given[i - 1]) && /^\d+$/.test(argument)));
  kept.splice(kept.includes('--') ? kept.indexOf('--') : kept.length, 0, ...options, '--bail=0');
  process.argv.push(...kept);
}

/** jest and vitest match a test's titles joined by spaces, without its project's name. */
function titleOptions() {
  if (!onlyTitles) return [];
  const patterns = onlyTitles
    .map((title) => title.replace(/^\[[^\]]*\] › /, '').replace(/ › /g, ' '))
    .map((words) => words.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'));
  return [`--testNamePattern=(^| )(${patterns.join('|')})$`];
}

/** `node --test` takes a file that exits with 0 half way through for one that passed. */
function watchForEarlyExit(directory, file) {
  const exit = process.exit;
  process.exit = function (code) {
    const caller = String(new Error().stack).split('\n')[2] || '';
    if (!Number(code === undefined ? process.exitCode : code) && !caller.includes('node:internal')) {
      const add = openReport(directory, 'node:test');
      add('fault', faultOf(file, [], `process.exit() ended this file's tests early\n${caller}`));
      add('end');
    }
    return exit.apply(this, arguments);
  };
}

/** Yarn puts its own `node` first on PATH, and tools such as tsx start Node by its full path. */
function keepShimsInReach() {
  const spawn = ChildProcess.prototype.spawn;
  ChildProcess.prototype.spawn = function (options) {
    if (process.env.FIXWRIGHT_REPORTS && options.envPairs) {
      options.envPairs = options.envPairs.map((pair) => {
        if (!pair.startsWith('PATH=')) return pair;
        const others = pair.slice('PATH='.length).split(':').filter((directory) => directory !== SHIMS);
        return `PATH=${[SHIMS].concat(others).join(':')}`;
      });
      if (options.file.includes('/') && basename(options.file) === 'node' && options.args.includes('--test')) {
        options.envPairs.push(`FIXWRIGHT_REAL_TOOL=${options.file}`);
        options.file = join(SHIMS, 'node');
      }
    }
    return spawn.call(this, options);
  };
}

function watchForMocha() {
  const load = Module.prototype.load;
  Module.prototype.load = function (file) {
    const result = load.apply(this, arguments);
    if (MOCHA_RUNNER.test(file)) require('./mocha.cjs').attach(this.exports.Runner || this.exports);
    return result;
  };
}

function attach(directory) {
  const script = mainScript();
  if (process.env.NODE_TEST_CONTEXT) {
    if (!isSelected(script)) process.exit(0);
    delete process.env.FIXWRIGHT_REPORTS;
    watchForEarlyExit(directory, script);
  } else if (JEST.test(script)) {
    const selecting = hasSelection ? ['--passWithNoTests', `--testSequencer=${join(__dirname, 'jest-sequencer.cjs')}`] : [];
    addOptions(['--reporters=default', `--reporters=${join(__dirname, 'jest.cjs')}`, ...selecting, ...titleOptions()]);
  } else if (VITEST.test(script)) {
    addOptions(['--reporter=default', `--reporter=${join(__dirname, 'vitest.mjs')}`, ...titleOptions()]);
  } else if (AVA.test(script)) {
    const kept = process.argv.splice(2).filter((argument) => argument !== '--fail-fast');
    kept.splice(kept.includes('--') ? kept.indexOf('--') : kept.length, 0, '--no-fail-fast');
    process.argv.push(...kept);
    require('./ava.cjs').attach();
  } else {
    keepShimsInReach();
    watchForMocha();
  }
}

if (process.env.FIXWRIGHT_REPORTS) attach(process.env.FIXWRIGHT_REPORTS);
