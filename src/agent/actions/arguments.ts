import { z } from 'zod';

/** A string that can be handed to a process. */
export const processText = z
  .string()
  .min(1)
  .refine((text) => !text.includes('\0'), 'It cannot hold a NUL character.');

export const pathArgument = processText.describe("Relative to the repository's top, or absolute.");

/** Models write numbers as strings often enough to accept them. */
export const countArgument = z.coerce.number<number>().min(0).transform(Math.ceil).optional();

export const words = z.string().trim().min(1);
