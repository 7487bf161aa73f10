// Writes the event lines that src/verify/suites/reports/events.ts reads. These files also run on old versions of Node.
const { existsSync, openSync, readFileSync, realpathSync, writeSync } = require('fs');
const { join } = require('path');

const MESSAGE_CHARACTERS = 4000;

function openReport(directory, runner) {
  const descriptor = openSync(join(directory, `${Date.now()}-${process.pid}.events`), 'a');
  const add = (event, fields) => {
    const line = Object.assign({ event }, fields);
    if (line.message) line.message = String(line.message).slice(0, MESSAGE_CHARACTERS);
    writeSync(descriptor, `${JSON.stringify(line)}\n`);
  };
  add('start', { runner });
  return add;
}

/** Undefined inside another runner's tests. */
function claimReport(runner) {
  const directory = process.env.FIXWRIGHT_REPORTS;
  if (!directory) return undefined;
  delete process.env.FIXWRIGHT_REPORTS;
  const add = openReport(directory, runner);
  const end = () => {
    add('end');
    process.env.FIXWRIGHT_REPORTS = directory;
  };
  return { add, end };
}

/** The lines of one of the files that activate.sh describes. Undefined when it is absent. */
function linesOf(name) {
  const path = join(__dirname, '..', name);
  return existsSync(path) ? readFileSync(path, 'utf8').split('\n').filter(Boolean) : undefined;
}

function real(file) {
  return existsSync(file) ? realpathSync(file) : file;
}

const lists = { only: linesOf('selection'), excluded: linesOf('excluded') };
const hasSelection = Boolean(lists.only || lists.excluded);
let realPaths;

/** Whether the tests of this file are to run. */
function isSelected(file) {
  if (!hasSelection || !file) return true;
  realPaths = realPaths || [lists.only, lists.excluded].map((paths) => new Set((paths || []).map(real)));
  const [only, excluded] = realPaths;
  return (!lists.only || only.has(real(file))) && !excluded.has(real(file));
}

/** A title comes without a closing number such as ` #2`, which may tell equal titles apart or be its own. */
function titlesIn(line) {
  const [title, name] = line.split('\t');
  return [title].concat((/ #\d+$/.exec(name) || []).map((number) => title + number));
}

const tests = linesOf('tests');
/** The only tests to run, by their names within their files. */
const onlyTitles = tests && [].concat(...tests.map(titlesIn));

function nameOf(file, titles) {
  return [file].concat(titles).filter(Boolean).join(' › ');
}

/** A failure outside any one test: of a whole file, or of a suite's hook. */
function faultOf(file, titles, message) {
  const name = nameOf(file, titles);
  return { name, scope: name, file, message };
}

function describeError(error) {
  if (!error) return '';
  const stack = String(error.stack || '');
  const message = String(error.message || error);
  return stack.includes(message) ? stack : `${message}\n${stack}`;
}

module.exports = { claimReport, describeError, faultOf, hasSelection, isSelected, nameOf, onlyTitles, openReport };
