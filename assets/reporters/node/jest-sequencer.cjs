const { isSelected } = require('./report.cjs');

/** Leaves out the test files that are not selected. */
module.exports = class JestSequencer {
  sort(tests) {
    return tests.filter((test) => isSelected(test.path));
  }

  shard(tests) {
    return tests;
  }

  allFailedTests(tests) {
    return tests;
  }

  cacheResults() {}
};
