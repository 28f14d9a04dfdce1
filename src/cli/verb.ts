import type { Invocation, VerbSpec } from './invocation.ts';
import type { Option } from './syntax.ts';

export interface Verb extends VerbSpec {
  /** Resolves to the exit status. Undefined means 0. */
  run(args: Invocation): Promise<number | undefined>;
}

export const TIMED_OUT = 4;

/** Adds a --run flag that is ignored, so that a script can pass the same --run to every coordinator's verb. */
export function ignoringRun(verb: Verb): Verb {
  return { ...verb, options: { ...verb.options, run: { value: 'RUN', help: 'Ignored: this verb is about the whole home' } } };
}

export const RUN_OPTION: Record<string, Option> = {
  run: { value: 'RUN', help: 'The run, by name or id (default: your newest)' },
};

export const ALL_OPTION: Record<string, Option> = { all: { help: 'Every run in this home' } };
