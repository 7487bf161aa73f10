// The schemas that actions' arguments share, and the repair of arguments that have the wrong type.
import { z } from 'zod';
import { isRecord } from '../../model/history.ts';

/** A string that can be handed to a process. */
export const processText = z
  .string()
  .min(1)
  .refine((text) => !text.includes('\0'), 'It cannot hold a NUL character.');

export const pathArgument = processText;

/** A number. Strings are accepted too, since models often write numbers that way. */
export const countArgument = z.coerce.number<number>().min(0).transform(Math.ceil).optional();

export const words = z.string().trim().min(1);

/**
 * Gives a value the type that its JSON Schema asks for, where only one reading is possible: `"true"` for a boolean,
 * JSON in a string for a list or an object, one item for a list, a whole number for a text. The rest is left to be refused.
 */
export function mendTypes(value: unknown, schema: unknown): unknown {
  if (!isRecord(schema) || value === undefined) return value;
  const { type, properties, items } = schema;
  if (type === 'string') return Number.isSafeInteger(value) ? JSON.stringify(value) : value;
  if (type === 'boolean') return typeof value === 'string' ? decoded(value.toLowerCase()) : value;

  const inner = typeof value === 'string' ? decoded(value) : value;
  if (type === 'array') return (Array.isArray(inner) ? inner : [inner]).map((item) => mendTypes(item, items));
  if (type !== 'object' || !isRecord(inner) || !isRecord(properties)) return value;
  const required: unknown[] = Array.isArray(schema.required) ? schema.required : [];
  return Object.fromEntries(
    Object.entries(inner)
      // Models write an empty text for an argument that they mean to leave out.
      .filter(([key, member]) => member !== '' || required.includes(key))
      .map(([key, member]) => [key, mendTypes(member, properties[key])]),
  );
}

function decoded(text: string): unknown {
  try {
    return parseWithoutNulls(text);
  } catch {
    return text;
  }
}

/** Parses JSON and drops its nulls, since models often write null for an argument that they mean to leave out. */
export function parseWithoutNulls(json: string): unknown {
  return JSON.parse(json, (_key, value: unknown) => value ?? undefined);
}
