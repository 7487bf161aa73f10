# The manifest that registers the App. GitHub reads it once; later changes are made in the App's settings.
name: Fixwright
description: Turns labelled issues into pull requests with proof.
public: false

default_permissions:
  contents: write # clone, and create commits and branches
  issues: write # read issues, and comment on them
  pull_requests: write # open pull requests, and answer reviews
  checks: write # put the verdict on the commit, and hear of failing checks
  actions: read # read the log of a failing job
  statuses: read # hear of failures from CI that reports by commit status
  metadata: read # look up who has write access
  # Not workflows: a patch must never change how it is judged.

default_events:
  - issues
  - issue_comment
  - pull_request
  - pull_request_review
  - pull_request_review_comment
  - check_run
  - status
  - push
