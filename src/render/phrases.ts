// Phrases that the terminal, the comments and the trace share.
import { count, duration } from '../base/text.ts';
import { bytesOf, type Image } from '../events/image.ts';
import type { Role, Trial } from '../events/review.ts';
import type { EventOf, MoveCause, Preparation } from '../events/run-event.ts';
import { costOf } from './spending.ts';

export const ROLE_NAMES: Record<Role, string> = {
  designer: 'test designer',
  critic: 'critic',
  reflector: 'reflection',
  judge: 'judge',
};

export const ROLE_OPENINGS: Record<Role, string> = {
  designer: 'A test designer is writing tests from the issue, without seeing the patch',
  critic: 'A critic is reading the patch',
  reflector: 'Reflecting on the failed attempt',
  judge: 'A judge is comparing the candidates',
};

export function earlyWorkDropped(role: Role): string {
  return `What the ${ROLE_NAMES[role]} did early no longer applies, and is set aside`;
}

/** Such as `critic: 2 steps, $0.03, 14 s`. */
export function roleSpending(ending: EventOf<'role.ended'>): string {
  const { role, model, steps, usage, durationMs, unfinished } = ending;
  const spent = steps > 0 ? [count(steps, 'step'), costOf(usage), duration(durationMs)] : [];
  return `${ROLE_NAMES[role]}${model ? ` (${model})` : ''}: ${[...spent, ...(unfinished ? [unfinished] : [])].join(', ')}`;
}

export function trialCounts({ passed, kept = [], failed, setAside }: Trial): string {
  const aside = setAside.length > 0 ? `, ${setAside.length} set aside` : '';
  return `${passed.length + kept.length} passed, ${failed.length} failed${aside}`;
}

const CAUSES: Record<MoveCause, string> = {
  push: 'Someone pushed to the branch',
  rewritten: 'The history of the base branch was rewritten',
  workflows: 'The workflows of the base branch changed',
};

/** Why a round's work was carried onto another commit, as the start of a sentence. */
export function whyMoved({ cause = 'push' }: { cause?: MoveCause }): string {
  return CAUSES[cause];
}

/** What a maintainer should know about the environment that a round got. */
export function preparationNotes({ substitution, notes }: Preparation): string[] {
  return substitution ? [substitution, ...notes] : notes;
}

/** Such as `PNG image, 800×600, 12,345 bytes`. The exact size tells two screenshots apart. */
export function describeImage(image: Image): string {
  const type = image.mediaType.replace('image/', '').toUpperCase();
  return `${type} image, ${image.width}×${image.height}, ${count(bytesOf([image]), 'byte')}`;
}

const WHY_WITHHELD = {
  'no-vision': 'as the model takes none',
  refused: "as the model's server refused the request",
  replaced: 'to make room for newer ones',
  'no-room': 'for lack of room',
};

/** Such as `1 image left out, as the model takes none`. */
export function imagesWithheld({ seqs, cause }: EventOf<'images.withheld'>): string {
  return `${count(seqs.length, 'image')} left out, ${WHY_WITHHELD[cause]}`;
}

/** A remedy for a run on this machine, where there is nothing to comment on. */
export function forCommandLine(remedy: string): string {
  return remedy
    .replace('comment `/agent retry`', 'run this again')
    .replace('Comment `/agent retry`', 'Run this again');
}
