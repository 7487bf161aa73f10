import assert from 'node:assert/strict';
import { test } from 'node:test';
import { split, withTip } from '../src/split.js';

test('splits an even bill equally', () => {
  assert.deepEqual(split(900, 3), [300, 300, 300]);
});

test('refuses to split between nobody', () => {
  assert.throws(() => split(900, 0), RangeError);
});

test('adds a tip', () => {
  assert.equal(withTip(1000, 15), 1150);
});
