import Bottleneck from 'bottleneck';

/** Publishing makes this many writes in a row, and a maintainer waits for each of them. */
const BURST = 6;

/**
 * Paces each installation's writes. GitHub asks for a second between writes only when there are many, so a short burst
 * goes at once. No minute then holds more than 66, where GitHub allows 80.
 */
export function createWritePace(): Bottleneck.Group {
  return new Bottleneck.Group({
    reservoir: BURST,
    reservoirIncreaseMaximum: BURST,
    reservoirIncreaseAmount: 1,
    reservoirIncreaseInterval: 1000,
  });
}
