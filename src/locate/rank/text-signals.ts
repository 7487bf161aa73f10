// Signals from the words that the issue shares with files, their units, their paths and their commits.
import { perSnapshot, type IndexedFile, type Snapshot } from '../index/snapshot.ts';
import { addTo } from '../index/graph.ts';
import { stemsOf, termOf } from '../index/terms.ts';
import type { Clues } from './clues.ts';
import { add, addToUnits, postingsOf, rarity, top, unitsOf, type Scores, type UnitScores } from './scores.ts';

const TYPICAL_UNIT_WORDS = 100;
const SIMILAR_COMMITS = 30;

/** BM25's weight for a term that occurs `count` times in a text of this length relative to the usual. */
function saturated(count: number, relativeLength: number): number {
  return (count * 2.2) / (count + 1.2 * (0.25 + 0.75 * relativeLength));
}

const typicalFileWords = perSnapshot(({ files }) => {
  const lengths = files.filter(({ role }) => role === 'source').map(({ index }) => index.length);
  return Math.max(TYPICAL_UNIT_WORDS, lengths.reduce((a, b) => a + b, 0) / (lengths.length || 1));
});

export function matchWords(
  snapshot: Snapshot,
  clues: Clues,
): { text: Scores; title: Scores; units: UnitScores } {
  const { files } = snapshot;
  const typical = typicalFileWords(snapshot);
  const text: Scores = new Map();
  const title: Scores = new Map();
  const units: UnitScores = new Map();
  const readable = files.filter(({ index }) => index.length > 0);
  for (const [word, weight] of clues.words) {
    const postings = postingsOf(readable, termOf('word', word));
    const worth = rarity(postings.length, readable.length);
    for (const { file, start, end } of postings) {
      const { index } = file;
      const scores = unitsOf(units, file);
      let total = 0;
      for (let at = start; at < end; at++) {
        const unit = index.units[at] ?? 0;
        const count = index.counts[at] ?? 0;
        const length = (index.unitLengths[unit] ?? 0) / TYPICAL_UNIT_WORDS;
        scores[unit] = (scores[unit] ?? 0) + weight * worth * saturated(count, length);
        total += count;
      }
      const score = worth * saturated(total, index.length / typical);
      add(text, file, weight * score);
      if (clues.titleWords.has(word)) add(title, file, score);
    }
    const having = postings.map(({ file }) => file);
    for (const posting of postingsOf(having, termOf('heading', word)))
      addToUnits(units, posting, weight * worth);
  }
  return { text, title, units };
}

/** A message or a line of code that the issue quotes. Each line of the issue counts for a bounded amount. */
export function matchPhrases({ files }: Snapshot, clues: Clues): UnitScores {
  const sources = files.filter(({ role }) => role === 'source');
  const scores: UnitScores = new Map();
  for (const phrase of clues.phrases.flat()) {
    const postings = postingsOf(sources, phrase);
    for (const posting of postings) addToUnits(scores, posting, 1 / postings.length);
  }
  return scores;
}

const filesByPathWord = perSnapshot(({ files }) => {
  const byWord = new Map<string, { file: IndexedFile; share: number }[]>();
  const stemsByPart = new Map<string, string[]>();
  for (const file of files) {
    const parts = file.path.replace(/(\/(__init__|index|mod))?\.[^./]+$/, '').split('/');
    const shares = new Map<string, number>();
    for (const [at, part] of parts.entries()) {
      const stems = stemsByPart.get(part) ?? stemsOf(part);
      stemsByPart.set(part, stems);
      for (const stem of stems)
        shares.set(stem, (at === parts.length - 1 ? 1 : 0.5) / Math.sqrt(stems.length));
    }
    for (const [stem, share] of shares) addTo(byWord, stem, { file, share });
  }
  return byWord;
});

export function matchPathWords(snapshot: Snapshot, clues: Clues): Scores {
  const scores: Scores = new Map();
  for (const [word, weight] of clues.words) {
    const having = filesByPathWord(snapshot).get(word) ?? [];
    const worth = rarity(having.length, snapshot.files.length);
    for (const { file, share } of having) add(scores, file, weight * worth * share);
  }
  return scores;
}

const commitsByWord = perSnapshot(({ history }) => {
  const byWord = new Map<string, number[]>();
  for (const [at, { subject }] of history.entries()) {
    for (const stem of new Set(stemsOf(subject))) addTo(byWord, stem, at);
  }
  return byWord;
});

/** The files that were changed by the commits whose subjects read most like the issue. */
export function matchHistory(snapshot: Snapshot, clues: Clues): Scores {
  const { history, byPath } = snapshot;
  const likeness = new Map<number, number>();
  for (const [word, weight] of clues.words) {
    const commits = commitsByWord(snapshot).get(word) ?? [];
    const worth = weight * rarity(commits.length, history.length);
    for (const at of commits) add(likeness, at, worth);
  }
  const scores: Scores = new Map();
  for (const [at, score] of top(likeness, SIMILAR_COMMITS)) {
    const changed = (history[at]?.paths ?? []).flatMap((path) => byPath.get(path) ?? []);
    const sources = changed.filter(({ role }) => role === 'source');
    for (const file of sources) add(scores, file, score ** 2 / sources.length);
  }
  return new Map([...scores].map(([file, score]) => [file, Math.sqrt(score)]));
}
