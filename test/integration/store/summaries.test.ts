import { emptySummary } from '../../../src/events/run-summary.ts';
import { migrateWithin } from '../../../src/store/migrations.ts';
import { openDatabase } from '../../../src/store/open-store.ts';
import { AT } from '../../support/logs.ts';
import { describeWithPostgres, queryOnce } from '../../support/postgres.ts';
import { open, useServer } from './harness.ts';

describeWithPostgres('summaries', () => {
  const newDatabase = useServer();

  test("an earlier version's rows can be found and added up before any log is read again", async () => {
    const settings = await newDatabase();
    const database = await openDatabase(settings, console.error);
    await database.transaction((sql) => migrateWithin(sql, 5));
    await database.query(
      `INSERT INTO fixwright.runs (id, repository_id, issue_number) VALUES ('kept', '1', 7)`,
    );
    const issue = { title: 'A "Lost" cent \0 \ud800 in C:\\u0000' };
    await database.query(
      `INSERT INTO fixwright.summaries VALUES
         ('kept', 2, 9, $1, now(), 'merged', 'm', '{}', 1, 1, 100, 0, 10, 2.5, 1, 0, 1, 1000),
         ('deleted', 2, 9, '{}', now(), 'closed', 'm', '{}', 1, 1, 100, 0, 10, NULL, 0, 1, 0, 1000)`,
      [JSON.stringify({ ...emptySummary(), repository: 'acme/shop', issue })],
    );
    await database.close();

    const { summaries } = await open(settings);
    expect(await summaries.list({ terms: ['"lost"', 7], statuses: ['merged'], limit: 9 })).toMatchObject([
      { id: 'kept', repository: 'acme/shop', issueNumber: 7 },
    ]);
    expect(await summaries.byRepository({ pullStates: ['merged', 'closed'] })).toMatchObject([
      { repository: 'acme/shop', usd: 2.5, unpricedTokens: 0, usdPerMerge: 2.5 },
      { repository: '', usd: 0, unpricedTokens: 110, closed: 1 },
    ]);
  });

  test("a run that has long been at rest is read again when it gets an event, whatever its worker's clock says", async () => {
    const settings = await newDatabase();
    const { summaries } = await open(settings);
    const query = (text: string, ...values: unknown[]) => queryOnce(settings.databaseUrl!, text, values);
    const append = (seq: number, event: { type: string; [field: string]: unknown }) =>
      query(
        `INSERT INTO fixwright.events VALUES ('old', $1, $2, $3, $4)`,
        ...[seq, event.type, AT, JSON.stringify({ ...event, seq, at: AT })],
      );
    await query(
      `INSERT INTO fixwright.runs (id, repository_id, issue_number, created_at) VALUES ('old', '1', 7, $1)`,
      AT,
    );
    await append(1, { type: 'round.started', requestIds: [] });
    await append(2, { type: 'round.ended' });
    await query('UPDATE fixwright.events SET stored_at = NULL');
    await summaries.catchUp();
    expect(await summaries.totals()).toMatchObject({ rounds: 1 });
    await append(3, { type: 'round.started', requestIds: [] });
    await summaries.catchUp();
    expect(await summaries.totals()).toMatchObject({ rounds: 2 });
  });
});
