import type { Snapshot } from '../index/snapshot.ts';
import type { Clues } from './clues.ts';
import { matchFrames, matchNames, matchPaths, type FrameMatch } from './name-signals.ts';
import { bestUnits, raise, relative, type Scores, type UnitScores } from './scores.ts';
import { matchHistory, matchPathWords, matchPhrases, matchWords } from './text-signals.ts';

export const WEIGHTS = {
  text: 2,
  title: 1,
  unit: 2,
  quote: 1,
  pathWords: 1,
  path: 2,
  module: 0.5,
  trace: 1,
  names: 1,
  titleNames: 1,
  history: 1,
};

export type Signal = keyof typeof WEIGHTS;

export interface Evidence {
  signals: Record<Signal, Scores>;
  units: { words: UnitScores; quotes: UnitScores; names: UnitScores; titleNames: UnitScores };
  frames: FrameMatch[];
}

export function gatherEvidence(snapshot: Snapshot, clues: Clues): Evidence {
  const words = matchWords(snapshot, clues);
  const quotes = matchPhrases(snapshot, clues);
  const names = matchNames(snapshot, clues.names);
  const titleNames = matchNames(snapshot, clues.titleNames);
  const { paths, modules } = matchPaths(snapshot, clues);
  const frames = matchFrames(snapshot, clues);
  const trace: Scores = new Map();
  for (const { file, score } of frames) raise(trace, file, score);
  const signals = {
    text: relative(words.text),
    title: relative(words.title),
    unit: relative(bestUnits(words.units)),
    quote: relative(bestUnits(quotes), 4),
    pathWords: relative(matchPathWords(snapshot, clues)),
    path: paths,
    module: modules,
    trace,
    names: relative(names.files, 1),
    titleNames: relative(titleNames.files, 0.5),
    history: relative(matchHistory(snapshot, clues)),
  };
  return {
    signals,
    units: { words: words.units, quotes, names: names.units, titleNames: titleNames.units },
    frames,
  };
}
