const { claimReport, describeError, faultOf, isSelected, nameOf, onlyTitles } = require('./report.cjs');

// Bound now, because tests replace the clocks.
const { uptime } = process;

function titlesOf(node) {
  return node.parent ? titlesOf(node.parent).concat(node.title) : [];
}

function neverBail(suite) {
  suite.bail(false);
  suite.suites.forEach(neverBail);
}

function select(suite) {
  const hasTitle = (test) => !onlyTitles || onlyTitles.includes(nameOf(undefined, titlesOf(test)));
  suite.tests = suite.tests.filter((test) => isSelected(test.file) && hasTitle(test));
  suite.suites.forEach(select);
}

function listen(runner, report) {
  const identify = (test) => ({ name: nameOf(test.file, titlesOf(test)), file: test.file });
  const statuses = new Map();
  let lapStart = uptime();
  const lap = () => {
    const start = lapStart;
    lapStart = uptime();
    return Math.round((lapStart - start) * 1e4) / 10;
  };
  // A test may get a second result: it calls `done` twice or throws late, or its `afterEach` fails.
  const record = (status) => (test, error) => {
    const amends = statuses.has(test);
    if (amends && (status !== 'failed' || statuses.get(test) === 'failed')) return;
    statuses.set(test, status);
    report.add('test', Object.assign(identify(test), { status, message: describeError(error), amends, durationMs: lap() }));
  };
  runner.on('test', (test) => report.add('begin', identify(test)));
  runner.on('pass', record('passed'));
  runner.on('pending', record('skipped'));
  runner.on('fail', (test, error) => {
    if (test.type === 'test') return record('failed')(test, error);
    const current = /^"(before|after) each"/.test(test.title) && test.ctx && test.ctx.currentTest;
    if (current) record('failed')(current, error);
    const titles = test.parent ? titlesOf(test.parent) : [];
    const fault = faultOf(titles.length > 0 ? test.parent.file : undefined, titles, describeError(error));
    report.add('fault', Object.assign(fault, { name: fault.name || test.title }));
  });
  runner.once('end', report.end);
}

/** Listens to the runner itself, so that the project's own reporter stays. */
exports.attach = (Runner) => {
  const run = Runner.prototype.run;
  Runner.prototype.run = function () {
    const report = claimReport('mocha');
    if (report) {
      neverBail(this.suite);
      select(this.suite);
      listen(this, report);
    }
    return run.apply(this, arguments);
  };
};
