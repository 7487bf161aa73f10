import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { LoggedEvent } from './run-event.ts';

/** The field that makes up nearly all of an event's size. */
const BULK: Partial<Record<LoggedEvent['type'], string>> = {
  'model.replied': 'reply',
  'action.finished': 'output',
  checkpoint: 'delta',
  'context.compacted': 'summary',
};

const openFiles = new FinalizationRegistry<number>((descriptor) => closeSync(descriptor));

/**
 * Moves the bulk of events to a nameless temporary file, so that a long run's memory stays flat. The events read as
 * before. The log still holds all of it, so where the file cannot be written they simply stay in memory.
 */
export class Shelf {
  #descriptor: number | undefined;
  #sizeBytes = 0;

  put(events: readonly LoggedEvent[]): void {
    try {
      for (const event of events) this.#putOne(event);
    } catch {
      // See above.
    }
  }

  #putOne(event: LoggedEvent): void {
    const field = BULK[event.type];
    const value: unknown = field && Object.getOwnPropertyDescriptor(event, field)?.value;
    if (!field || value === undefined) return;
    const position = this.#sizeBytes;
    const length = this.#write(Buffer.from(JSON.stringify(value)));
    Object.defineProperty(event, field, { enumerable: true, get: this.#reader(position, length) });
  }

  #write(bytes: Buffer): number {
    if (this.#descriptor === undefined) {
      const path = join(tmpdir(), `fixwright-shelf-${randomUUID()}`);
      this.#descriptor = openSync(path, 'wx+', 0o600);
      openFiles.register(this, this.#descriptor);
      unlinkSync(path);
    }
    if (writeSync(this.#descriptor, bytes, 0, bytes.length, this.#sizeBytes) < bytes.length)
      throw new Error('The disk is full.');
    this.#sizeBytes += bytes.length;
    return bytes.length;
  }

  #reader(position: number, length: number): () => unknown {
    return () => {
      const bytes = Buffer.allocUnsafe(length);
      readSync(this.#descriptor ?? -1, bytes, 0, length, position);
      return JSON.parse(bytes.toString()) as unknown;
    };
  }
}
