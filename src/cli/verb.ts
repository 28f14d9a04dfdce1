import type { Invocation } from './invocation.ts';

export interface Option {
  /** The placeholder of its value; a switch has none. */
  value?: string;
  help: string;
  repeats?: boolean;
}

export interface Verb {
  /** One word, or two as in `run create`. */
  name: string;
  summary: string;
  /** Placeholders in order; brackets mark the optional ones. */
  operands: string[];
  options: Record<string, Option>;
  /** Whether the words after `--` are a command to run. Otherwise they are operands. */
  takesCommand?: boolean;
  example: string;
  /** A report goes on with damaged text, so that what is left of it can be kept. */
  isReport?(invocation: Invocation): boolean;
  /** Resolves to the exit status; nothing means 0. */
  run(invocation: Invocation): Promise<number | undefined>;
}

export const TIMED_OUT = 4;

export const GLOBAL_OPTIONS: Record<string, Option> = {
  json: { help: 'Print one JSON object' },
  home: { value: 'DIR', help: 'Where state lives (default: SAIDSO_HOME, else ~/.saidso)' },
  help: { help: 'Show this help' },
};

/** So that a script can pass one --run to every coordinator's verb. */
export function ignoringRun(verb: Verb): Verb {
  return { ...verb, options: { ...verb.options, run: { value: 'RUN', help: 'Ignored: this verb is about the whole home' } } };
}

export const RUN_OPTION: Record<string, Option> = {
  run: { value: 'RUN', help: 'The run, by name or id (default: your newest)' },
};
