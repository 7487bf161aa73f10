// A model that plays each role from a script of its own.
import type { ModelReply } from '../../src/events/model-reply.ts';
import { NO_USAGE } from '../../src/events/round-state.ts';
import { eventsOf, type EventOf, type LoggedEvent } from '../../src/events/run-event.ts';
import { foldRun } from '../../src/events/run-state.ts';
import type { Model, ModelRequest, ModelResult } from '../../src/model/model.ts';

export type Speaker = EventOf<'conversation.started'>['role'];
export interface Step {
  calls: { name: string; args: unknown }[];
}
/** A function is called when its reply is due, so that a test can make something happen just then. */
export type Script = Partial<Record<Speaker, (Step | ((request: ModelRequest) => Step | Promise<Step>))[]>>;

/** The event that saves the work of a reply, by its last action. For any other action it is `action.finished`. */
const SAVED_BY: Record<string, LoggedEvent['type']> = {
  bash: 'checkpoint',
  propose: 'recipe.repaired',
  submit: 'patch.submitted',
  hand_in: 'tests.designed',
  report: 'patch.criticized',
  reflect: 'lesson.drawn',
  judge: 'candidates.judged',
};

function speakerAt(events: readonly LoggedEvent[], { seq, role }: EventOf<'model.replied'>): Speaker {
  const start = eventsOf(events, 'conversation.started').findLast((event) => event.seq < seq && !event.by);
  return role ?? (start?.role === 'setup' ? 'setup' : 'programmer');
}

/** The replies whose work is in the log, in order. Nobody may be asked for one of these again. */
export function savedReplies(log: readonly LoggedEvent[]) {
  // The fold marks each role's events in older logs too.
  const events = foldRun(log).rounds.flatMap((round) => round.events);
  const isSaved = ({ seq, reply, by }: EventOf<'model.replied'>) => {
    const type = SAVED_BY[reply.calls.at(-1)!.name] ?? 'action.finished';
    return events.some((event) => event.seq > seq && event.type === type && event.by === by);
  };
  return eventsOf(events, 'model.replied')
    .filter(isSaved)
    .map((event) => ({ speaker: speakerAt(events, event), reply: event.reply }));
}

/** The script that gives a finished log's replies. */
export function scriptOf(events: readonly LoggedEvent[]) {
  const script: Script = {};
  for (const { speaker, reply } of savedReplies(events)) {
    const calls = reply.calls.map((call) => ({
      name: call.name,
      args: JSON.parse(call.arguments) as unknown,
    }));
    (script[speaker] ??= []).push({ calls });
  }
  return script;
}

const SPEAKER_BY_ACTION = {
  propose: 'setup',
  submit: 'programmer',
  hand_in: 'designer',
  report: 'critic',
  reflect: 'reflector',
  judge: 'judge',
} as const;

export class ScriptedModel implements Model {
  readonly name = 'scripted';
  readonly contextTokens = undefined;
  /** Every request so far, including any for which the script had no reply. */
  readonly requests: (ModelRequest & { speaker: Speaker })[] = [];
  readonly #script: Script;
  readonly #played: Speaker[];
  readonly #firstId: number;

  /** Goes on after the replies that `earlier` has saved. A reply whose work was lost is given again. */
  constructor(script: Script, earlier: readonly LoggedEvent[]) {
    this.#script = script;
    this.#played = savedReplies(earlier).map(({ speaker }) => speaker);
    this.#firstId = earlier.length;
  }

  /** It is a property, so that it survives the copy that wraps a model. */
  readonly complete = async (request: ModelRequest): Promise<ModelResult> => {
    const offers = ([action]: [string, Speaker]) => request.actions.some(({ name }) => name === action);
    const [, speaker] = Object.entries(SPEAKER_BY_ACTION).find(offers)!;
    this.requests.push({ ...request, speaker });
    const next = this.#script[speaker]?.[this.#played.filter((other) => other === speaker).length];
    if (!next) throw new Error(`The ${speaker} has no reply left.`);
    const { calls } = typeof next === 'function' ? await next(request) : next;
    this.#played.push(speaker);
    const reply: ModelReply = {
      text: '',
      reasoning: '',
      calls: calls.map(({ name, args }, index) => ({
        id: `call-${this.#firstId}-${this.requests.length}-${index}`,
        name,
        arguments: JSON.stringify(args),
      })),
      cutOff: false,
      usage: NO_USAGE,
    };
    return { kind: 'reply', reply };
  };
}
