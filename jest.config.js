import { availableParallelism } from 'node:os';

export default {
  roots: ['<rootDir>/test'],
  testMatch: ['**/*.test.ts'],
  testPathIgnorePatterns: ['/fixtures/'],
  modulePathIgnorePatterns: ['/test/fixtures/'],
  testSequencer: '<rootDir>/test/support/sequencer.js',
  extensionsToTreatAsEsm: ['.ts'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2023', parser: { syntax: 'typescript' } } }] },
  // Jest would leave a core free, which on two cores means one file at a time. Tests wait a lot, too.
  maxWorkers: Math.min(availableParallelism() + 1, 6),
  // Each embedded database leaves hundreds of megabytes behind, which slows every later fork.
  workerIdleMemoryLimit: '700MB',
  // A guard against hangs, not a speed target: tests start containers and databases.
  testTimeout: 300_000,
};
