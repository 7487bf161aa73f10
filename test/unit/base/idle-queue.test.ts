import { deferred, unlessAborted } from '../../../src/base/deferred.ts';
import { IdleQueue } from '../../../src/base/idle-queue.ts';

function createQueue(mayStart = async () => true) {
  const log: string[] = [];
  let started = deferred();
  let finish = deferred();
  const queue = new IdleQueue<string>({
    async handle(item, signal) {
      log.push(item);
      started.resolve();
      if (item === 'broken') throw new Error('no image');
      signal.addEventListener('abort', () => log.push(`${item} aborted`));
      await unlessAborted(finish.promise, signal);
    },
    mayStart,
    onError: (error, item) => log.push(`${item}: ${String(error)}`),
    quietMs: 1,
  });
  const nextStart = () => (started = deferred()).promise;
  function finishItem() {
    finish.resolve();
    finish = deferred();
    return nextStart();
  }
  return { queue, log, nextStart, finishItem };
}

const moment = () => new Promise((resolve) => setTimeout(resolve, 20));

it('gives way to other work at once, and takes the item up again after the others', async () => {
  const { queue, log, nextStart, finishItem } = createQueue();
  queue.add('a', 'a');
  queue.add('b', 'old b');
  queue.add('b', 'b');
  await nextStart();
  await queue.giveWayTo(async () => {
    expect(log).toEqual(['a', 'a aborted']);
    await queue.giveWayTo(async () => {});
    await moment();
    log.push('work done');
  });
  await nextStart();
  await finishItem();
  await queue.stop();
  await moment();
  expect(log).toEqual(['a', 'a aborted', 'work done', 'b', 'a', 'a aborted']);
});

it('waits while it may not start, and drops an item that fails', async () => {
  let isPaused = true;
  const { queue, log, nextStart } = createQueue(async () => !isPaused);
  queue.add('a', 'broken');
  await moment();
  expect(log).toEqual([]);
  isPaused = false;
  await nextStart();
  await moment();
  expect(log).toEqual(['broken', 'broken: Error: no image']);
});
