// Keeps undelivered reports as refusals: reports that the daemon could not store, and notes that senders left in the home.

import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { LIMITS } from '../../../protocol/limits.ts';
import { type Hint, type Note, note } from '../../../protocol/undelivered.ts';
import { salvageText } from '../../text/salvage.ts';
import type { Context } from '../context.ts';
import { commitWithRetry } from '../ledger/transactions.ts';
import { StoreDirectory } from './admission.ts';
import { hintedWorker } from './attribution.ts';
import { type Rejection, storeOnce } from './refusals.ts';
import { salvageReport } from './salvage.ts';

/** The connection that a report came on. */
interface Sender {
  readonly isClosed: boolean;
}

/** How long a report is held for a sender that stays connected. The sender has stopped retrying by then. */
const HOLD_MS = 40_000;
/** An unreadable note is deleted at this age. A younger note may still be half written. */
const UNREADABLE_NOTE_MS = 60_000;

function readNote(path: string): Note | undefined {
  try {
    return note.parse(JSON.parse(readFileSync(path, 'utf8')));
  } catch {
    return undefined;
  }
}

export class Undelivered {
  readonly #ctx: Context;
  readonly #held = new Map<Sender, { rejection: Rejection; timer: NodeJS.Timeout }>();
  /** The notes whose refusals wait for a commit. */
  readonly #collecting = new Set<string>();

  constructor(ctx: Context) {
    this.#ctx = ctx;
  }

  /** Keeps a report in memory while its sender may still retry. If no retry succeeds, the report is stored as a refusal. */
  hold(sender: Sender, rejection: Rejection): void {
    const earlier = this.#held.get(sender);
    if (earlier && isDeepStrictEqual(earlier.rejection.report, rejection.report)) clearTimeout(earlier.timer);
    else this.release(sender);
    this.#held.set(sender, { rejection, timer: setTimeout(() => this.release(sender), HOLD_MS) });
    if (sender.isClosed) this.release(sender);
  }

  release(sender: Sender): void {
    const held = this.#held.get(sender);
    if (!held) return;
    clearTimeout(held.timer);
    this.#held.delete(sender);
    commitWithRetry(this.#ctx, () => storeOnce(this.#ctx, held.rejection));
  }

  /** Turns each note whose sender has given up, or gone, into a refusal. */
  collectNotes(): void {
    const folder = this.#ctx.home.undelivered;
    try {
      for (const file of existsSync(folder) ? readdirSync(folder) : []) this.#collect(join(folder, file));
    } catch (err) {
      this.#ctx.log.error({ err }, 'the notes of undelivered reports could not be read');
    }
  }

  #collect(path: string): void {
    if (this.#collecting.has(path)) return;
    const ctx = this.#ctx;
    const found = readNote(path);
    const salvaged = found && salvageReport(found.params);
    if (!found || !salvaged) {
      if ((statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) < Date.now() - UNREADABLE_NOTE_MS)
        rmSync(path, { force: true });
      return;
    }
    const { dispatch, hint = {} } = salvaged.stated;
    if (found.reason === undefined && found.until > Date.now() && !this.#hasSenderGone(hint)) return;
    const reasons = [found.params.reason, found.reason ?? 'Its sender ended before the daemon answered.'];
    this.#collecting.add(path);
    commitWithRetry(ctx, () => {
      const named = dispatch ? new StoreDirectory(ctx.store).dispatchById(dispatch) : undefined;
      const workerId = named?.workerId ?? hintedWorker(ctx, hint)?.id;
      // The sender's pids can show that it reported for another worker. Variables cannot, because panes inherit them.
      const sender = hintedWorker(ctx, { pids: hint.pids, pidNamespace: hint.pidNamespace });
      const impostor = sender && sender.id !== workerId && named ? sender.name : null;
      const rejection: Rejection = {
        // A note proves nothing about who wrote it.
        code: impostor ? 'consumer_fenced' : 'caller_unverified',
        method: 'worker_done',
        caller: {
          role: impostor ? 'worker' : 'stranger',
          worker: impostor,
          pid: hint.pids?.[0] ?? 0,
          program: 'saidso',
          under: null,
          host: null,
        },
        callerKey: 'note',
        report: salvaged.report,
        reason: salvageText(`It was left as a note in the home. ${reasons.filter(Boolean).join(' ')}`, LIMITS.labelBytes),
        dispatchId: named?.id ?? (workerId && ctx.store.dispatches.currentAt(workerId, found.sentAt)?.id) ?? null,
        workerId,
        runId: null,
      };
      storeOnce(ctx, rejection, found.sentAt);
      ctx.store.db.afterCommit(() => {
        rmSync(path, { force: true });
        this.#collecting.delete(path);
      });
    });
  }

  #hasSenderGone(hint: Hint): boolean {
    const { kernel } = this.#ctx.processes;
    const [pid] = hint.pids ?? [];
    // A sandbox's pids mean nothing in this namespace. But once the worker has exited, its report cannot be admitted anyway.
    if (!pid || hint.pidNamespace !== kernel.host.pidNamespace) return hintedWorker(this.#ctx, hint)?.presence === 'exited';
    const handle = kernel.open(pid);
    handle?.close();
    return handle === null;
  }
}
