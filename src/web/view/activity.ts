import type { RunStatus } from '../../events/run-status.ts';
import { activeRound, type Run } from '../../events/run-state.ts';
import { progressHeadline } from '../../render/round-progress.ts';
import { minuteOf, waitHeadline } from '../../render/waiting.ts';
import type { Wait } from '../../store/store.ts';
import { card, inlineProse, planView, proseBlock } from './blocks.ts';
import type { Content } from './html.ts';

const IN_THE_LOG = "The App's operator has the details in the log.";

/** What an unfinished run is doing or waiting for, and what ends the wait. A run at rest gives nothing. */
export function activityView(
  run: Run,
  { name, cause }: RunStatus,
  { wait, isFile }: { wait: Wait | undefined; isFile: boolean },
): Content {
  const round = activeRound(run);
  const say = (headline: string, text = ''): Content => card(name, inlineProse(headline), proseBlock(text));
  switch (name) {
    case 'working':
      if (round?.outcome && round.outcome.kind !== 'accepted') return say('Reporting the result…');
      if (!round || round.isVerification) return say('Verifying the pull request…');
      // The round keeps an outage until its setup has ended, so as to time it. The status knows that it is over.
      return card(name, inlineProse(progressHeadline({ ...round, outage: undefined })), planView(round.plan));
    case 'queued':
      return say(wait ? waitHeadline(wait) : 'Waiting for its turn.', 'It starts by itself.');
    case 'paused':
      return say(
        wait ? waitHeadline(wait) : "Waiting: the App's operator has paused new work.",
        'It goes on by itself when the pause is over.',
      );
    case 'capped':
      return say(
        wait ? waitHeadline(wait) : `Waiting: this ${cause} has reached its daily cap.`,
        `${wait?.kind === 'cap' ? `It resets at ${minuteOf(wait.hold.until)}. ` : ''}To go on sooner, the App's operator can raise \`FIXWRIGHT_DAILY_USD_PER_${cause?.toUpperCase()}\`.`,
      );
    case 'outage':
      return say(
        `Waiting for ${cause}, which is not available.`,
        `The run goes on by itself once it is, and loses nothing. ${IN_THE_LOG}`,
      );
    case 'retrying':
      return say(
        `The last attempt failed${cause ? `: ${cause}` : ''}.`,
        `It is tried again by itself. ${IN_THE_LOG}`,
      );
    case 'interrupted':
      if (cause)
        return say(
          'GitHub no longer lets the App reach this repository.',
          'The App was uninstalled or suspended, or the repository was deleted or taken from it. Installing it there again resumes the run.',
        );
      return isFile
        ? say(
            'The log ends before the run does.',
            'The command was interrupted, or was still at work when this page was written.',
          )
        : say(
            'Nothing is working on this run, and it is not in the queue.',
            `That happens when the App is suspended or loses the repository, and installing it again resumes the run. Otherwise, comment \`/agent retry\`. ${IN_THE_LOG}`,
          );
    default:
      return false;
  }
}
