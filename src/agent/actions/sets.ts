import type { Action, WorkspaceAccess } from '../action.ts';
import { definitionAction } from './definition.ts';
import { createAction, editAction } from './edit.ts';
import { searchAction } from './search.ts';
import { viewAction } from './view.ts';

/** The actions that change nothing. Every role lists them first, so that a provider that caches by prefix can reuse them. */
export function lookUpActions(access: WorkspaceAccess): Action[] {
  return [viewAction, searchAction, definitionAction].map((make) => make(access));
}

export function editingActions(access: WorkspaceAccess): Action[] {
  return [editAction, createAction].map((make) => make(access));
}
