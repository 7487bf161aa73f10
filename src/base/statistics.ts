const Z_95 = 1.959964;

/** Wilson's 95% interval for a share, which stays sound for few trials and near 0 or 1. */
export function wilson(hits: number, of: number): { low: number; high: number } {
  if (of === 0) return { low: 0, high: 1 };
  const pull = Z_95 ** 2 / of;
  const share = hits / of;
  const centre = (share + pull / 2) / (1 + pull);
  const reach = Math.sqrt(pull * share * (1 - share) + pull ** 2 / 4) / (1 + pull);
  return { low: hits === 0 ? 0 : centre - reach, high: hits === of ? 1 : centre + reach };
}
