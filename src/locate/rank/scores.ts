import type { Posting } from '../index/postings.ts';
import type { IndexedFile } from '../index/snapshot.ts';

export type Scores = Map<IndexedFile, number>;
/** For each file, a score for each of its units. */
export type UnitScores = Map<IndexedFile, Float32Array>;

export function rarity(having: number, total: number): number {
  return Math.log(1 + (total - having + 0.5) / (having + 0.5));
}

export function add<K>(scores: Map<K, number>, key: K, amount: number): void {
  scores.set(key, (scores.get(key) ?? 0) + amount);
}

export function raise<K>(scores: Map<K, number>, key: K, value: number): void {
  scores.set(key, Math.max(scores.get(key) ?? 0, value));
}

export function unitsOf(scores: UnitScores, file: IndexedFile): Float32Array {
  let units = scores.get(file);
  if (!units) scores.set(file, (units = new Float32Array(file.index.unitLengths.length)));
  return units;
}

export function addToUnits(scores: UnitScores, { file, start, end }: Posting, amount: number): void {
  const units = unitsOf(scores, file);
  for (const unit of file.index.units.subarray(start, end)) units[unit] = (units[unit] ?? 0) + amount;
}

export function bestUnits(scores: UnitScores): Scores {
  return new Map([...scores].map(([file, units]) => [file, units.reduce((a, b) => Math.max(a, b), 0)]));
}

export function top<K>(scores: Iterable<[K, number]>, count: number): [K, number][] {
  return [...scores].sort((a, b) => b[1] - a[1]).slice(0, count);
}

/** Scales the best source file to 1, so that a weight means the same for every issue and repository. */
export function relative(scores: Scores, floor = 1e-9): Scores {
  let best = floor;
  for (const [{ role }, score] of scores) best = Math.max(best, role === 'source' ? score : score / 2);
  return new Map([...scores].map(([file, score]) => [file, score / best]));
}
