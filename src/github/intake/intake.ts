import type { Logger } from 'pino';
import type { Store } from '../../store/store.ts';
import { isUninstalled } from '../client/api.ts';
import { isServed, type AppClient } from '../client/client.ts';
import { onCheckRun, onStatus } from './checks/failed-checks.ts';
import { onComment, onReview } from './comments/feedback.ts';
import type { OperatorChoices } from './comments/run-options.ts';
import { DeliveryContext } from './delivery-context.ts';
import type { Origin } from './inbox.ts';
import { LabelCreator, wakeRuns } from './installations.ts';
import { onIssueEnded, onIssueGone, onLabel } from './labels.ts';
import { storedDeliverySchema, type Delivery } from './payloads.ts';
import { onPullLabel, onPullUnlabeled } from './pull-labels.ts';
import { onPullClosed, onPullMoved, onPullOpened } from './pulls.ts';
import { onPush } from './pushes.ts';
import { requestReviewers } from './reviewers.ts';

interface IntakeOptions {
  client: AppClient;
  store: Store;
  logger: Logger;
  /** In lower case. Empty means the App's owner. */
  allowedOwners: readonly string[];
  choices: OperatorChoices;
  /** Called for each push to the default branch of a repository that is served. */
  onDefaultBranchMoved?: (origin: Origin) => void;
}

/** Authorizes stored deliveries and turns them into requests in their runs' inboxes. */
export function startIntake(options: IntakeOptions): Promise<void> {
  const { client, store, logger, allowedOwners, choices, onDefaultBranchMoved } = options;
  const labelCreator = new LabelCreator({ client, store, logger });
  return store.workOnDeliveries(async (deliveryId, body, { signal, assertHeld }) => {
    const delivery = storedDeliverySchema.parse(body);
    if (delivery.name === 'installed') {
      if (!isServed(delivery.owner, allowedOwners, await client.identity()))
        return logger.info(
          { delivery: deliveryId },
          `Ignored: ${delivery.owner} is not in FIXWRIGHT_ALLOWED_OWNERS`,
        );
      await wakeRuns(store, deliveryId, delivery);
      return labelCreator.handle(deliveryId, delivery, signal);
    }
    const origin = originOf(delivery);
    const [app, api] = await Promise.all([client.identity(), client.repository(origin, signal, assertHeld)]);
    const repository = `${origin.owner}/${origin.name}`;
    const deliveryLogger = logger.child({ delivery: deliveryId, event: delivery.name, repository });
    const context = new DeliveryContext({
      deliveryId,
      origin,
      api,
      app,
      choices,
      store,
      logger: deliveryLogger,
    });

    if (!isServed(origin.owner, allowedOwners, app))
      return context.ignore(`${origin.owner} is not in FIXWRIGHT_ALLOWED_OWNERS`);
    if (delivery.repository.archived)
      return context.ignore('the repository is archived, so nothing can be written to it');
    if (delivery.name === 'push' && delivery.ref === `refs/heads/${origin.defaultBranch}`)
      onDefaultBranchMoved?.(origin);
    return dispatch(context, delivery).catch((error: unknown) => {
      if (!isUninstalled(error)) throw error;
      context.ignore('the App is no longer installed on the repository');
    });
  });
}

function dispatch(context: DeliveryContext, delivery: Delivery): Promise<void> {
  switch (delivery.name) {
    case 'issues.labeled':
      return delivery.issue.pull_request
        ? onPullLabel(context, delivery, delivery.issue)
        : onLabel(context, delivery);
    case 'pull_request.labeled':
      return onPullLabel(context, delivery, delivery.pull_request);
    case 'pull_request.unlabeled':
      return onPullUnlabeled(context, delivery);
    case 'issues.unlabeled':
    case 'issues.closed':
      return onIssueEnded(context, delivery);
    case 'issues.transferred':
    case 'issues.deleted':
      return onIssueGone(context, delivery);
    case 'issue_comment.created':
      return onComment(context, delivery.issue, { ...delivery.comment, user: delivery.sender });
    case 'pull_request_review.submitted':
    case 'pull_request_review_comment.created':
      return onReview(context, delivery);
    case 'pull_request.closed':
      return onPullClosed(context, delivery);
    case 'pull_request.opened':
      return onPullOpened(context, delivery);
    case 'pull_request.ready_for_review':
      return requestReviewers(context, delivery.pull_request.number);
    case 'pull_request.edited':
    case 'pull_request.reopened':
    case 'pull_request.synchronize':
      return onPullMoved(context, delivery.pull_request.number);
    case 'push':
      return onPush(context, delivery);
    case 'check_run.completed':
      return onCheckRun(context, delivery.check_run);
    case 'status':
      return onStatus(context, delivery);
  }
}

function originOf({ installation, repository }: Delivery): Origin {
  return {
    installationId: installation.id,
    repositoryId: repository.id,
    owner: repository.owner.login,
    name: repository.name,
    cloneUrl: repository.clone_url,
    defaultBranch: repository.default_branch,
    isPrivate: repository.private,
  };
}
