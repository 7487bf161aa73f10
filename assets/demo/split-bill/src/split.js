/** What each of `people` owes of `cents`. */
export function split(cents, people) {
  if (!Number.isInteger(people) || people < 1) {
    throw new RangeError('people must be a positive integer');
  }
  const share = Math.round(cents / people);
  return Array.from({ length: people }, () => share);
}

export function withTip(cents, percent) {
  return cents + Math.round((cents * percent) / 100);
}
