import type { Git } from '../index/blobs.ts';
import type { Operations } from './operations.ts';

/** `id` numbers a request, and `call` one git command that the parent runs on that request's behalf. */
export type ToIndexer =
  | { kind: 'request'; id: number; operation: keyof Operations; args: unknown[] }
  | { kind: 'abort'; id: number }
  | { kind: 'git-output'; call: number; stdout: Buffer }
  | { kind: 'git-failed'; call: number; message: string };

export type FromIndexer =
  | { kind: 'done'; id: number; value: unknown }
  | { kind: 'failed'; id: number; message: string }
  | { kind: 'git'; id: number; call: number; command: Parameters<Git> };
