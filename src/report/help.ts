import { table } from './markdown.ts';
import { paragraphs } from './text.ts';

export const HELP = paragraphs(
  'Anyone with write access can steer me by commenting or reviewing on my pull request. On the issue, I listen while I am working or waiting; at other times start with `/agent`.',
  table(
    ['Comment', 'Effect'],
    [
      ['`/agent stop`', 'Ends the work under way. Nothing more is published.'],
      ['`/agent retry`', 'Tries the last request again. Words after it are extra guidance.'],
      ['`/agent approve`', 'Approves the plan that I am waiting on.'],
      ['`/agent publish`', 'Publishes a patch that I held back, such as an unverified one.'],
      ['`/agent memory`', 'Lists what I remember of this repository.'],
      ['`/agent forget ID`', 'Deletes an entry of that list, or with `all`, every one.'],
      ['`/agent help`', 'Shows this.'],
      ['Anything else', 'An instruction or a question.'],
    ],
  ),
);
