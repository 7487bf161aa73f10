import { jest } from '@jest/globals';
import { createWritePace } from '../../../src/github/client/write-pace.ts';

beforeEach(() => jest.useFakeTimers());
afterEach(() => jest.useRealTimers());

/** Asks for writes, and gives a function that says how many have been let through. */
function write(pace, installation, count) {
  let sent = 0;
  for (let index = 0; index < count; index += 1)
    void pace.key(installation).schedule(async () => (sent += 1));
  return () => sent;
}

test('the writes of one publication go at once, and later ones a second apart', async () => {
  const sent = write(createWritePace(), 'a', 100);
  await jest.advanceTimersByTimeAsync(900);
  expect(sent()).toBe(6);
  await jest.advanceTimersByTimeAsync(1000);
  expect(sent()).toBe(7);
  await jest.advanceTimersByTimeAsync(58_500);
  expect(sent()).toBe(66);
});

test('a quiet time saves up no more than one burst', async () => {
  const pace = createWritePace();
  write(pace, 'a', 1);
  await jest.advanceTimersByTimeAsync(60_000);
  const sent = write(pace, 'a', 20);
  await jest.advanceTimersByTimeAsync(900);
  expect(sent()).toBe(6);
});

test('a busy installation does not hold up another', async () => {
  const pace = createWritePace();
  write(pace, 'a', 20);
  const sent = write(pace, 'b', 6);
  await jest.advanceTimersByTimeAsync(900);
  expect(sent()).toBe(6);
});
