/** Starts each task once those before it have ended, or `patienceMs` after the one before it arrived. */
export function takeTurns(patienceMs: number): (task: () => Promise<void>) => Promise<void> {
  let previous = Promise.resolve();
  return async (task) => {
    const turn = previous;
    let passOn = () => {};
    previous = new Promise((resolve) => (passOn = resolve));
    const overdue = setTimeout(passOn, patienceMs);
    try {
      await turn;
      await task();
    } finally {
      clearTimeout(overdue);
      passOn();
    }
  };
}
