import type { Action, Desk } from '../action.ts';
import { insertAction, replaceLinesAction } from './edit-lines.ts';
import { createAction, editAction } from './edit.ts';
import { outlineAction } from './outline.ts';
import { searchAction } from './search.ts';
import { definitionAction, referencesAction } from './symbols.ts';
import { viewAction } from './view.ts';

/** These change nothing. */
export function lookUpActions(desk: Desk): Action[] {
  return [viewAction, searchAction, outlineAction, definitionAction, referencesAction].map((make) =>
    make(desk),
  );
}

export function editingActions(desk: Desk): Action[] {
  return [editAction, insertAction, replaceLinesAction, createAction].map((make) => make(desk));
}
