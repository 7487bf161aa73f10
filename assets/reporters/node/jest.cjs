const { claimReport, faultOf, nameOf } = require('./report.cjs');

module.exports = class JestReporter {
  onRunStart() {
    this.report = claimReport('jest');
  }

  onTestResult(test, result) {
    if (!this.report) return;
    const file = result.testFilePath;
    const { displayName } = test.context.config;
    const project = displayName ? [`[${displayName.name || displayName}]`] : [];
    const { start, end } = result.perfStats || {};
    const durationMs = (end - start) / result.testResults.length;
    for (const { ancestorTitles, title, status, failureMessages } of result.testResults) {
      this.report.add('test', {
        name: nameOf(file, project.concat(ancestorTitles, title)),
        file,
        status: status === 'passed' || status === 'failed' ? status : 'skipped',
        durationMs,
        message: (failureMessages || []).join('\n'),
      });
    }
    if (result.testExecError) {
      this.report.add('fault', faultOf(file, project, result.failureMessage || result.testExecError.message));
    }
  }

  onRunComplete(contexts, results) {
    if (this.report && !results.wasInterrupted) this.report.end();
  }

  getLastError() {}
};
