import { z } from 'zod';
import { jsonText, nameText, nativeItems } from './redaction.ts';

const callSchema = z.object({
  id: nameText,
  name: z.string(),
  /** As the model wrote them, so possibly not JSON. */
  arguments: jsonText,
});
export type Call = z.infer<typeof callSchema>;

export const usageSchema = z.object({
  /** Includes the cached ones. */
  inputTokens: z.number(),
  cachedTokens: z.number(),
  /** Includes reasoning. */
  outputTokens: z.number(),
  /** The server reported no usage, so these were worked out from the text. */
  estimated: z.boolean(),
  /** Null when the model's price is unknown, which is not the same as free. */
  usd: z.number().nullable(),
});
export type Usage = z.infer<typeof usageSchema>;

export const modelReplySchema = z.object({
  text: z.string(),
  /** A summary of the model's reasoning, where the server gives one. */
  reasoning: z.string(),
  calls: z.array(callSchema),
  /** The reply ended at the output limit or a content filter. */
  cutOff: z.boolean(),
  usage: usageSchema,
  /** Why the server would not pass on the call that the model made. The reply then has no calls. */
  callError: z.string().optional(),
  /** What the server needs back in later requests, in its own form. */
  native: z
    .object({
      api: z.enum(['responses', 'chat', 'messages']),
      /** The model that it is good for. Older logs lack it. */
      model: nameText.optional(),
      /** The server refused the native form of the replies before this one, which is therefore not sent again. */
      followsRefusal: z.boolean().optional(),
      items: nativeItems,
    })
    .optional(),
});
export type ModelReply = z.infer<typeof modelReplySchema>;
