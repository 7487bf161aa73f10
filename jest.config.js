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
  // A worker never frees a file's modules, and a large heap slows every later collection and fork.
  workerIdleMemoryLimit: '250MB',
  // A guard against hangs, not a speed target: tests start containers and databases.
  testTimeout: 300_000,
};
