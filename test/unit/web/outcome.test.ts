import { createRedactor } from '../../../src/base/redact.ts';
import { pack } from '../../../src/events/packed-text.ts';
import { diffView } from '../../../src/web/view/diff.ts';
import { markup } from '../../../src/web/view/html.ts';
import { Timeline } from '../../../src/web/view/timeline.ts';
import { FIX, greet, InMemoryRound } from '../../support/in-memory-round.ts';
import { feedback } from '../../support/logs.ts';
import { step, submit } from '../../support/replies.ts';

test("after a follow-up, the diff is from the base to the pull request's head, and is redacted", async () => {
  const secret = 'correct-horse-battery';
  const programmer = [FIX, step(greet(`hello world ${secret}`), submit())];
  const app = new InMemoryRound({ programmer }, { config: 'review: false' });
  await app.advance();
  app.post(feedback('more', 'Say more.'));
  await app.advance();
  expect(app.committed).toHaveLength(2);

  const redactor = createRedactor([secret]);
  const timeline = new Timeline({ redact: (text) => redactor.text(text), isLive: true });
  for (const event of app.log.events) timeline.add(event);
  const text = timeline.outcome.section().html.source.replace(/<\/?mark>/g, '');
  expect(text).toMatch(
    /whole diff[^]*-echo helo world<[^]*\+echo hello world \[redacted\]<[^]*\+grep -q hello/,
  );
  expect(text).not.toContain('-echo hello world');
});

test('a changed line cannot pass for a file, nor hide the lines after it, and a binary file is only named', () => {
  const patch = [
    'diff --git a/a.js b/a.js\n--- a/a.js\n+++ b/a.js\n@@ -1 +1,3 @@\n--- old',
    '+x\rdiff --git a/b b/b\n+y\rGIT binary patch\r\n+last',
    'diff --git a/i.png b/i.png\nindex 1..2\nGIT binary patch\nliteral 4\nLcmZQzU|;|M00aO5\n',
  ].join('\n');
  const text = markup`${diffView('Diff', pack(patch))}`.source.replace(/<[^>]+>/g, '');
  expect(text).toMatch(/^Diff · 2 files \+3 −1a\.js[^]*\+lasti\.png \+0 −0A binary file$/);
});
