// Checks tasks as they are added, so that a mistake is refused now and does not fail a launch hours later. It also records what
// a later launch cannot ask the caller: its terminal session and its HEAD.

import { resolve } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { SaidsoError } from '../../../protocol/errors.ts';
import { type Launch, launchIn, placeOf } from '../../../protocol/placement.ts';
import type { TaskSpec } from '../../../protocol/tasks.ts';
import { findProgram } from '../../home/programs.ts';
import { realDirectory } from '../../panes/ticket-for.ts';
import { newId } from '../../store/ids.ts';
import type { StoredLaunch } from '../../store/launches.ts';
import { termsOf } from '../checks/terms.ts';
import type { Context } from '../context.ts';
import type { OutboundLinks } from '../links/home/links.ts';
import { requireFarFeatures } from '../links/home/orders.ts';
import type { TaskOrder } from '../workers/assigning.ts';
import type { Asker } from '../workers/launching.ts';
import { planWorktree } from '../worktrees/making.ts';
import type { Wanted } from './wanted.ts';

/** What a task's row keeps for its launches. */
export interface Terms extends Pick<TaskOrder, 'check' | 'schema'>, Pick<TaskSpec, 'startTimeoutMs' | 'silentAfterMs'> {
  launch: Launch & Pick<StoredLaunch, 'place'>;
}

/** How long a large plan may hold up other callers. */
const SLICE_MS = 10;
const WARNINGS = 10;

function invalid(message: string, next: string): SaidsoError {
  return new SaidsoError('invalid_params', message, next);
}

function termsIn({ spec, blame }: Wanted): Terms {
  const { name, agent, command = [], startTimeoutMs, silentAfterMs } = spec;
  if (!agent && command.length === 0) throw blame(invalid(`Task ${name} has nothing to run.`, 'Give it an agent, or a command.'));
  const elsewhere = spec.background || spec.host !== undefined || spec.tmuxSession !== undefined;
  if (spec.split && elsewhere)
    throw blame(invalid('A split opens beside your own pane.', 'Leave out background, host and tmux-session.'), 'split');
  try {
    return { launch: { ...launchIn(spec), closeOnDone: true, isTask: true }, ...termsOf(spec), startTimeoutMs, silentAfterMs };
  } catch (error) {
    throw error instanceof SaidsoError ? blame(error, /^The schema/.test(error.message) ? 'schema' : undefined) : error;
  }
}

/** Looks at the machine for one request. Most tasks of a plan ask the same of it, so each thing is looked at once. */
export class Vetter {
  readonly #ctx: Context;
  readonly #links: OutboundLinks;
  readonly #asker: Asker;
  /** A dry run is only warned of what is wrong with the machine. */
  readonly #isLenient: boolean;
  readonly #answers = new Map<string, unknown>();
  readonly #warnings: string[] = [];

  constructor(ctx: Context, links: OutboundLinks, asker: Asker, isLenient: boolean) {
    this.#ctx = ctx;
    this.#links = links;
    this.#asker = asker;
    this.#isLenient = isLenient;
  }

  get warning(): string | undefined {
    return this.#warnings.slice(0, WARNINGS).join('\n') || undefined;
  }

  /** Returns each task's terms, by its name. */
  async vet(all: Wanted[]): Promise<Map<string, Terms>> {
    const vetted = new Map<string, Terms>();
    let sliceStart = performance.now();
    for (const wanted of all) {
      const terms = termsIn(wanted);
      if (wanted.spec.host === undefined) Object.assign(terms.launch, await this.#here(wanted));
      else await this.#far(wanted, wanted.spec.host);
      vetted.set(wanted.spec.name, terms);
      if (performance.now() - sliceStart < SLICE_MS) continue;
      await nextTurn();
      sliceStart = performance.now();
    }
    return vetted;
  }

  async #once<T>(
    { blame }: Wanted,
    key: keyof TaskSpec,
    question: unknown[],
    look: () => T | Promise<T>,
  ): Promise<T | undefined> {
    const asked = JSON.stringify([key, ...question]);
    if (this.#answers.has(asked)) return this.#answers.get(asked) as T | undefined;
    this.#answers.set(asked, undefined);
    try {
      this.#answers.set(asked, await look());
    } catch (error) {
      if (!(error instanceof SaidsoError)) throw error;
      const blamed = blame(error, key);
      // Whatever runs before the task may yet install its program.
      if (!this.#isLenient && key !== 'command') throw blamed;
      this.#warnings.push(`${blamed.message} ${blamed.next}`);
    }
    return this.#answers.get(asked) as T | undefined;
  }

  async #here(wanted: Wanted): Promise<Partial<Terms['launch']>> {
    const { spec, after } = wanted;
    const { terminals } = this.#ctx;
    const { background, split, worktree, setup, base: revision } = spec;
    const cwd = resolve(this.#asker.cwd, spec.cwd ?? '.');
    const asker = { ...this.#asker, cwd };
    // A task before it may make the folder.
    if (after.length === 0 && !worktree) await this.#once(wanted, 'cwd', [cwd], () => realDirectory(cwd));
    const start = worktree
      ? await this.#once(wanted, revision ? 'base' : 'worktree', [cwd, revision], () => planWorktree(this.#ctx, asker, revision))
      : undefined;
    const destination = { ...placeOf(spec), split };
    const place = await this.#once(wanted, 'tmuxSession', [background, destination], () =>
      (background ? terminals.background : terminals.windows).check({ ...asker, ...destination, logFile: '' }),
    );
    const program = spec.agent ?? (spec.command?.[0] as string);
    const mayAppear = setup !== undefined || program === 'saidso' || (program.includes('/') && (worktree || after.length > 0));
    if (!mayAppear)
      await this.#once(wanted, 'command', [program, cwd], () => {
        if (findProgram(program, asker.env.PATH, cwd)) return;
        const message = `The command ${program} was not found, or is not executable, so task ${spec.name} may fail.`;
        throw new SaidsoError('not_found', message, 'Check its name and your PATH.');
      });
    return { cwd, base: start?.base, place };
  }

  /** A link that is down refuses nothing: the task waits for it. */
  async #far(wanted: Wanted, host: string): Promise<void> {
    const { cwd, base, worktree } = wanted.spec;
    const link = await this.#once(wanted, 'host', [host], async () => {
      const { id } = this.#links.named(host);
      const opened = await this.#links.opened(id);
      requireFarFeatures(this.#ctx, id, ['tasks']);
      return opened;
    });
    if (!link?.isUp || !worktree) return;
    const placement = { launch: { command: ['true'], cwd, base, worktree } };
    await this.#once(wanted, 'worktree', [host, cwd, base], () =>
      link.request('relay_check', { worker: newId(), placement }).catch((error) => {
        throw error instanceof SaidsoError
          ? new SaidsoError(error.code, `Task ${wanted.spec.name}, on ${host}: ${error.message}`, error.next)
          : error;
      }),
    );
  }
}
