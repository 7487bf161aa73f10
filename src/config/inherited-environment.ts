/** The named variables of this process, for a child that must not inherit its credentials. */
export function inheritedEnvironment(names: readonly string[]): Record<string, string> {
  return Object.fromEntries(
    names.flatMap((name) => {
      const value = process.env[name];
      return value === undefined ? [] : [[name, value]];
    }),
  );
}

/** All variables, for a program of the operator's own, such as a credential helper, whose needs cannot be listed. */
export function wholeEnvironment(): Record<string, string> {
  return inheritedEnvironment(Object.keys(process.env));
}

/** Hides a variable during a synchronous call, for a library that reads it and has no option not to. */
export function withoutVariable<T>(name: string, call: () => T): T {
  const value = process.env[name];
  Reflect.deleteProperty(process.env, name);
  try {
    return call();
  } finally {
    if (value !== undefined) process.env[name] = value;
  }
}
