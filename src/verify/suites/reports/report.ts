export * from '../../../environment/test-report.ts';

export function isInScope(name: string, scope: string): boolean {
  return scopesOf(name).includes(scope);
}

/** Every scope that holds this name, the narrowest first. */
export function scopesOf(name: string): string[] {
  const starts = [...name.matchAll(/(?= › |::|[/.])/g)].map(({ index }) => name.slice(0, index));
  // unittest names a module that it cannot import by its last part alone.
  const [, project = '', dotted = ''] = /^([^›]+ › )?([\w.]+)$/.exec(name) ?? [];
  const modules = dotted
    .split('.')
    .slice(1, -1)
    .map((module) => project + module);
  return [name, ...starts.reverse(), ...modules, ''];
}
