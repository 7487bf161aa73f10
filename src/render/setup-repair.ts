// What a round's comment says about the search for a recipe that works.
import { stringify } from 'yaml';
import { clip, paragraphs } from '../base/text.ts';
import type { Round } from '../events/round-state.ts';
import { eventsOf, type Repair } from '../events/run-event.ts';
import { exactCodeBlock, prose } from './markdown.ts';

/** The keys of the repository's file that a repair sets. An empty `setup` stays, since it switches the detected one off. */
export function keysOfRepair(repair: Repair): Record<string, unknown> {
  const given = Object.entries(repair).filter(([key, value]) => {
    if (Array.isArray(value)) return value.length > 0;
    return value === '' ? key !== 'build' && key !== 'test' : value !== undefined;
  });
  // The schema gives each project and service a map of variables, which is mostly empty.
  const withoutEmptyEnv = (key: string, value: unknown): unknown =>
    key === 'env' && value instanceof Object && Object.keys(value).length === 0 ? undefined : value;
  return JSON.parse(JSON.stringify(Object.fromEntries(given), withoutEmptyEnv)) as Record<string, unknown>;
}

export function recipeOffer({ repair, continues, events }: Round): string {
  if (!repair || continues) return '';
  const keys = { ...keysOfRepair(repair), ...eventsOf(events, 'recipe.repaired').at(-1)?.implied };
  return paragraphs(
    'The commands that I detected did not work here, and I found these instead. I will keep using them; add them to `.github/fixwright.yml` to make them yours.',
    exactCodeBlock(clip(stringify(keys, { lineWidth: 0 }), 4000), 'yaml'),
  );
}

/** Why the model gave the repair up. A round that stopped for its setup has that in its reason already. */
export function setupDiagnosis({ setupDiagnosis: diagnosis, outcome }: Round): string {
  if (!diagnosis || (outcome?.kind === 'stopped' && outcome.cause === 'setup')) return '';
  return `🔧 **I could not get all of the tests to work here.** ${prose(clip(diagnosis.reason, 2000))}\n\n**To mend that:** ${prose(clip(diagnosis.remedy, 1000))}`;
}
