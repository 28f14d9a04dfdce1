export interface Option {
  /** The placeholder for the option's value. A switch has none. */
  value?: string | undefined;
  help: string;
  repeats?: boolean;
}

/** How a verb is typed. */
export interface Syntax {
  /** One word, or two as in `run create`. */
  name: string;
  summary: string;
  /** Placeholders in order; brackets mark the optional ones, and … a last one that may be repeated. */
  operands: string[];
  options: Record<string, Option>;
  /** Whether the words after `--` are a command to run. Otherwise they are operands. */
  takesCommand?: boolean;
  example: string;
}

export const GLOBAL_OPTIONS: Record<string, Option> = {
  json: { help: 'Print one JSON object' },
  home: { value: 'DIR', help: 'Where state lives (default: SAIDSO_HOME, else ~/.saidso)' },
  help: { help: 'Show this help' },
};
