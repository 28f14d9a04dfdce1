import type { SaidsoError } from '../../protocol/errors.ts';
import type { Method, Params, Result } from '../../protocol/methods.ts';
import { type CallOptions, Client } from '../client/client.ts';
import { type Home, resolveHome } from '../home/paths.ts';
import { DURATION_HINT, parseDurationMs } from '../text/duration.ts';
import { escapeTexts, safeJson } from '../text/escape.ts';
import { didYouMean } from '../text/suggest.ts';
import { type Arguments, usageError } from './arguments.ts';
import { readText, STANDARD_INPUT } from './input.ts';
import { write } from './streams.ts';
import type { Syntax } from './syntax.ts';

export interface VerbSpec extends Syntax {
  /** Whether the call is a report. A report is sent even if its text is damaged, so that the readable part is kept. */
  isReport?(args: Invocation): boolean;
}

/** One run of one verb: its parsed arguments, its client for the daemon, and its output. */
export class Invocation {
  readonly verb: VerbSpec;
  readonly operands: string[];
  readonly command: string[];
  /** Set if a report's text could not be read whole, or is not valid. */
  damage: SaidsoError | undefined;
  readonly #options: Map<string, string[]>;
  #client: Client | undefined;

  constructor(verb: VerbSpec, { operands, options, command }: Arguments) {
    this.verb = verb;
    this.operands = operands;
    this.command = command;
    this.#options = options;
  }

  get home(): Home {
    // `--home "$DIR"` with DIR unset is an error, and must not mean the default home.
    if (this.value('home') === '') throw this.usageError('--home is empty.');
    return resolveHome(this.value('home'));
  }

  /** The `short` param, for a verb that prints only a little of each text. With --json the texts are not cut. */
  get short(): true | undefined {
    return this.has('json') ? undefined : true;
  }

  usageError(message: string): SaidsoError {
    return usageError(this.verb, message);
  }

  has(name: string): boolean {
    return this.#options.has(name);
  }

  value(name: string): string | undefined {
    return this.#options.get(name)?.[0];
  }

  values(name: string): string[] | undefined {
    return this.#options.get(name);
  }

  /** An operand that the verb requires. */
  operand(at: number): string {
    return this.operands[at] as string;
  }

  /** For a verb that takes NAME or --all. */
  get nameOrAll(): { name: string | undefined; all: boolean } {
    const [[name], all] = [this.operands, this.has('all')];
    if ((name === undefined) !== all) throw this.usageError(`${this.verb.name} needs NAME or --all, and not both.`);
    return { name, all };
  }

  /** TEXT is the argument itself, or standard input for `-`. */
  text<Given extends string | undefined>(given: Given): Given | string {
    return given === '-' ? this.read(STANDARD_INPUT) : given;
  }

  read(source: string | typeof STANDARD_INPUT): string {
    const { text, damage } = readText(source);
    if (damage && !this.verb.isReport?.(this)) throw damage;
    this.damage ??= damage;
    return text;
  }

  list(name: string): string[] | undefined {
    return this.values(name)?.flatMap((value) =>
      value
        .split(',')
        .map((item) => item.trim())
        .filter(Boolean),
    );
  }

  choice<Choice extends string>(name: string, choices: readonly Choice[]): Choice | undefined {
    const given = this.value(name);
    const choice = choices.find((each) => each === given?.trim().toLowerCase().replaceAll('-', '_'));
    if (given === undefined || choice) return choice;
    throw this.usageError(`--${name} is one of ${choices.join(', ')}, and not "${given}".${didYouMean(given, choices)}`);
  }

  integer(name: string): number | undefined {
    const given = this.value(name);
    return given === undefined ? undefined : this.wholeNumber(`--${name}`, given);
  }

  wholeNumber(what: string, given: string): number {
    if (!/^\s*\d{1,15}\s*$/.test(given)) throw this.usageError(`${what} takes a whole number, and not "${given}".`);
    return Number(given);
  }

  durationMs(name: string): number | undefined {
    const given = this.value(name);
    if (given === undefined) return undefined;
    const durationMs = parseDurationMs(given);
    if (durationMs === undefined) throw this.usageError(`--${name} takes ${DURATION_HINT}, and not "${given}".`);
    return durationMs;
  }

  call<M extends Method>(method: M, params: Params<M>, options?: CallOptions): Promise<Result<M>> {
    this.#client ??= new Client({ home: this.home.directory });
    return (this.#client.call as (method: M, params: Params<M>, options?: CallOptions) => Promise<Result<M>>)(
      method,
      params,
      options,
    );
  }

  /** Returns only once the output is written. */
  print<T extends object>(result: T, render: (result: T) => string): undefined {
    if (this.has('json')) {
      write(1, `${safeJson(result)}\n`);
      return;
    }
    const shown = escapeTexts(result);
    const text = render(shown).trimEnd();
    if (text !== '') write(1, `${text}\n`);
    if ('warning' in shown && shown.warning) write(2, `warning: ${shown.warning}\n`);
  }

  /** Calls a method, in the run that --run names, and prints its result. */
  async show<M extends Method>(method: M, params: Params<M>, render: (result: Result<M>) => string): Promise<undefined> {
    this.print(await this.call(method, { run: this.value('run'), ...params }), render);
  }

  /** Refuses --json together with a flag that streams output, such as --follow. */
  refuseJsonWith(name: string): void {
    if (this.has('json') && this.has(name)) throw this.usageError(`--json prints one object, so it cannot go with --${name}.`);
  }
}
