// Reports that got no answer: those that we could not store, and those whose sender left a note in the home.
import { existsSync, readdirSync, readFileSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { LIMITS } from '../../protocol/limits.ts';
import type { Report } from '../../protocol/objects.ts';
import { type Hint, type Note, note } from '../../protocol/undelivered.ts';
import { salvageText } from '../text/salvage.ts';
import { StoreDirectory } from './admitting.ts';
import { hintedWorker } from './attribution.ts';
import { insist } from './background.ts';
import type { Daemon } from './daemon.ts';
import { type Rejection, storeOnce } from './refusing.ts';
import { remainsOf } from './salvage.ts';
import type { Session } from './session.ts';

type RefusedReport = Rejection & { report: Report };

/** A sender that stays connected has stopped trying by then. */
const HOLD_MS = 40_000;
/** A note that cannot be read by then is not being written any more. */
const WRITING_MS = 60_000;

function readNote(path: string): Note | undefined {
  try {
    return note.parse(JSON.parse(readFileSync(path, 'utf8')));
  } catch {
    return undefined;
  }
}

export class Undelivered {
  readonly #daemon: Daemon;
  readonly #held = new Map<Session, { rejection: RefusedReport; timer: NodeJS.Timeout }>();
  /** The notes whose refusals wait for a commit. */
  readonly #collecting = new Set<string>();

  constructor(daemon: Daemon) {
    this.#daemon = daemon;
  }

  /** Keeps a report in memory while its sender may yet try again. If that never succeeds, it becomes a refusal. */
  hold(session: Session, rejection: RefusedReport): void {
    const earlier = this.#held.get(session);
    if (earlier?.rejection.report.summary === rejection.report.summary) clearTimeout(earlier.timer);
    else this.release(session);
    this.#held.set(session, { rejection, timer: setTimeout(() => this.release(session), HOLD_MS) });
    if (session.isClosed) this.release(session);
  }

  release(session: Session): void {
    const held = this.#held.get(session);
    if (!held) return;
    clearTimeout(held.timer);
    this.#held.delete(session);
    insist(this.#daemon, () => storeOnce(this.#daemon, held.rejection));
  }

  /** Turns each note whose sender has given up, or gone, into a refusal. */
  collectNotes(): void {
    const folder = this.#daemon.home.undelivered;
    try {
      for (const file of existsSync(folder) ? readdirSync(folder) : []) this.#collect(join(folder, file));
    } catch (err) {
      this.#daemon.log.error({ err }, 'the notes of undelivered reports could not be read');
    }
  }

  #collect(path: string): void {
    if (this.#collecting.has(path)) return;
    const daemon = this.#daemon;
    const found = readNote(path);
    const remains = found && remainsOf(found.params);
    if (!found || !remains) {
      if ((statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0) < Date.now() - WRITING_MS) rmSync(path, { force: true });
      return;
    }
    const { dispatch, hint = {} } = remains.claim;
    if (found.reason === undefined && found.until > Date.now() && !this.#hasSenderGone(hint)) return;
    const reasons = [found.params.reason, found.reason ?? 'Its sender ended before the daemon answered.'];
    this.#collecting.add(path);
    insist(daemon, () => {
      const named = dispatch ? new StoreDirectory(daemon.store).dispatchById(dispatch) : undefined;
      const workerId = named?.workerId ?? hintedWorker(daemon, hint)?.id;
      storeOnce(daemon, {
        // A note proves nothing about who wrote it.
        code: 'caller_unverified',
        method: 'worker_done',
        actor: { role: 'stranger', worker: null, pid: hint.pids?.[0] ?? 0, program: 'saidso', under: null, host: null },
        callerKey: 'note',
        report: remains.report,
        reason: salvageText(`It was left as a note in the home. ${reasons.filter(Boolean).join(' ')}`, LIMITS.labelBytes),
        dispatchId: named?.id ?? (workerId && daemon.store.dispatches.newestOf(workerId)?.id) ?? null,
        workerId,
        runId: null,
      });
      daemon.store.db.afterCommit(() => {
        rmSync(path, { force: true });
        this.#collecting.delete(path);
      });
    });
  }

  #hasSenderGone(hint: Hint): boolean {
    const { kernel } = this.#daemon.processes;
    const [pid] = hint.pids ?? [];
    // A sandbox's pids mean nothing here. But once its worker has exited, the report cannot be admitted anyway.
    if (!pid || hint.pidNamespace !== kernel.host.pidNamespace) return hintedWorker(this.#daemon, hint)?.presence === 'exited';
    const life = kernel.open(pid);
    life?.close();
    return life === null;
  }
}
