import { createRequire } from 'node:module';

const { claimReport, describeError, faultOf, hasSelection, isSelected, nameOf } = createRequire(import.meta.url)('./report.cjs');

const STATUSES = { pass: 'passed', fail: 'failed' };

/** A file's time, of which its imports are often the most. */
function durationOf({ prepareDuration, environmentLoad, setupDuration, collectDuration, result }) {
  const parts = [prepareDuration, environmentLoad, setupDuration, collectDuration, result?.duration];
  return parts.reduce((sum, ms) => sum + (ms ?? 0), 0);
}

function countTests({ tasks }) {
  return tasks ? tasks.reduce((sum, task) => sum + countTests(task), 0) : 1;
}

export default class VitestReporter {
  constructor() {
    this.report = claimReport('vitest');
  }

  onInit({ config: { sequence } }) {
    if (!this.report || !hasSelection) return;
    sequence.sequencer = class extends sequence.sequencer {
      async sort(files) {
        return (await super.sort(files)).filter((file) => isSelected(file.moduleId ?? file[1]));
      }
    };
  }

  /** Vitest 3 and later. */
  onTestRunEnd(modules, errors) {
    this.onFinished(
      modules.map((module) => module.task),
      errors,
    );
  }

  onFinished(files = [], errors = []) {
    if (!this.report) return;
    for (const file of files) {
      const durationMs = durationOf(file) / countTests(file);
      this.record(file, file.filepath, file.projectName ? [`[${file.projectName}]`] : [], durationMs);
    }
    if (errors.length > 0) {
      const name = 'Unhandled errors';
      this.report.add('fault', { name, scope: name, message: errors.map(describeError).join('\n') });
    }
    this.report.end();
    this.report = undefined;
  }

  record(task, file, titles, durationMs) {
    const { state, errors = [] } = task.result ?? {};
    const message = errors.map(describeError).join('\n');
    if (!task.tasks) {
      const status = STATUSES[state] ?? 'skipped';
      this.report.add('test', { name: nameOf(file, titles), file, status, message, durationMs });
      return;
    }
    if (errors.length > 0) this.report.add('fault', faultOf(file, titles, message));
    for (const child of task.tasks) this.record(child, file, [...titles, child.name], durationMs);
  }
}
