const { resolve } = require('path');
const { claimReport, describeError, faultOf, isSelected, nameOf } = require('./report.cjs');

const STDERR_CHARACTERS = 3000;

module.exports = async function* nodeTestReporter(events) {
  // Test files start as this loads, and each must still find the directory: preload.cjs hides it from their tests.
  const directory = process.env.FIXWRIGHT_REPORTS;
  const report = claimReport('node:test');
  if (report) process.env.FIXWRIGHT_REPORTS = directory;

  const titles = [];
  const stderrByFile = new Map();
  let outerFile;
  for await (const { type, data } of events) {
    if (!report) continue;
    if (type === 'test:stderr') {
      const file = resolve(data.file);
      stderrByFile.set(file, ((stderrByFile.get(file) || '') + data.message).slice(-STDERR_CHARACTERS));
    } else if (type === 'test:start') {
      titles.splice(data.nesting, Infinity, data.name);
      if (data.nesting === 0) outerFile = data.file;
    } else if (type === 'test:pass' || type === 'test:fail') {
      const file = (outerFile || data.file || '').replace(/^file:\/\//, '');
      const path = titles.slice(0, data.nesting).concat(data.name);
      record(report, type === 'test:pass', data, file, path, stderrByFile.get(file));
    }
  }
  if (report) report.end();
};

function record(report, passed, data, file, titles, stderr) {
  const { error, type, duration_ms: durationMs } = data.details || {};
  const message = describeError(error && (error.cause || error));
  const isFile = data.nesting === 0 && resolve(data.name) === file;
  const skipped = [data.skip, data.todo].some((flag) => flag !== undefined && flag !== false);
  if (isFile && passed) {
    // A script of plain assertions is one test.
    if (isSelected(file)) report.add('test', { name: file, file, status: 'passed', durationMs });
  } else if (isFile || type === 'suite') {
    if (passed || skipped || (error && error.failureType === 'subtestsFailed')) return;
    report.add('fault', isFile ? faultOf(file, [], stderr || message) : faultOf(file, titles, message));
  } else {
    const status = skipped ? 'skipped' : passed ? 'passed' : 'failed';
    report.add('test', { name: nameOf(file, titles), file, status, message, durationMs });
  }
}
