// Which options of a task make sense together.

import { EVERY_SCOPE, type OptionName, type Options, type Scope, TERMS, termsIn } from '../../protocol/terms.ts';

export interface OptionError {
  option: OptionName;
  message: string;
}

export function hasProgram({ agent, command }: Options): boolean {
  return agent !== undefined || Boolean(command?.length);
}

/** The first conflict or missing prerequisite among the options. `spell` formats an option's key as a flag or a plan key. */
export function optionErrorIn(
  options: Options,
  spell: (key: string) => string,
  scopes: readonly Scope[] = EVERY_SCOPE,
): OptionError | undefined {
  const has = (name: string): boolean => {
    const value = options[name as OptionName] ?? false;
    return value !== false && (value as unknown[]).length !== 0;
  };
  const named = (name: string): string => spell(TERMS[name as OptionName].key);
  for (const [option, { needs, excludes }] of termsIn(scopes).filter(([name]) => has(name))) {
    const excluded = excludes?.find(has);
    if (excluded) return { option, message: `${named(option)} cannot go with ${named(excluded)}.` };
    if (needs && !needs.some(has)) return { option, message: `${named(option)} goes with ${needs.map(named).join(' or ')}.` };
  }
  return undefined;
}

/** Whether two tasks work in the same files, so that one can go on where the other left off. */
export function isSameWorkplace(one: Options, other: Options): boolean {
  return termsIn(['workplace']).every(([name]) => (one[name] || undefined) === (other[name] || undefined));
}
