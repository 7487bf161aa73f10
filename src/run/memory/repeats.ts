import type { Entry, Fact } from '../../events/memory.ts';
import { keywordsOf } from './words.ts';

/** The share of their keywords that two wordings of one rule have in common, at least. */
const LEAST_OVERLAP = 0.6;
const NEGATION = /\b(?:never|not|no|avoid|stop)\b|n['’]t\b/i;
const CONTRAST = /\b(?:instead of|rather than|over|(?:and|but) not)\b|, (?:not|never)\b/i;

export type Said = Entry & { fact: Extract<Fact, { text: string }> };

export function isSaid(entry: Entry): entry is Said {
  return 'text' in entry.fact;
}

export function sayTheSame(one: string, other: string): boolean {
  // In "use tabs, not spaces" the negation belongs to the afterthought.
  const forbids = (text: string): boolean =>
    NEGATION.test(text.replace(/,? (?:and |but )?not (?=\S+ ?\S*$).*|, (?:not|never) .*/i, ''));
  const [ones, others] = [keywordsOf(one), keywordsOf(other)];
  const shared = [...ones].filter((word) => others.has(word)).length;
  if (!(shared / (ones.size + others.size - shared) >= LEAST_OVERLAP)) return false;
  // "Tabs, not spaces" and "spaces, not tabs" have every word in common.
  return (
    forbids(one) === forbids(other) && !rejectsWhatIsWanted(one, other) && !rejectsWhatIsWanted(other, one)
  );
}

function rejectsWhatIsWanted(one: string, other: string): boolean {
  const sidesOf = (text: string): Set<string>[] => text.split(CONTRAST, 2).map(keywordsOf);
  const [kept, rejected] = sidesOf(one);
  if (!rejected) return false;
  const [wanted] = sidesOf(other);
  const unwanted = [...rejected].filter((word) => !kept!.has(word));
  return unwanted.length > 0 && unwanted.every((word) => wanted!.has(word));
}

/** The other entries in which a maintainer said the same, lapsed or not. */
export function twinsOf(entry: Entry, all: readonly Entry[]): Said[] {
  if (!isSaid(entry)) return [];
  return all
    .filter(isSaid)
    .filter(({ id, fact }) => id !== entry.id && sayTheSame(fact.text, entry.fact.text));
}

/** Twice in one review is once. A request made again on its own issue only shows that it was not met. */
export function repeatsOf(entry: Entry, all: readonly Entry[]): Said[] {
  return twinsOf(entry, all).filter(
    ({ at, source, fact }) =>
      source.issue !== entry.source.issue ||
      (at !== entry.at && fact.kind === 'correction' && entry.fact.kind === 'correction'),
  );
}

/** A request that has been made only once. */
export function isDormant(entry: Entry, all: readonly Entry[]): boolean {
  return entry.fact.kind === 'request' && repeatsOf(entry, all).length === 0;
}
