import type { Exit } from '../../protocol/objects.ts';
import type { ProcessHandle } from './kernel.ts';
import type { Processes } from './processes.ts';

// A timer polls every watched process. Where koffi's undocumented poll API reports exits, the timer is only a slow fallback.
const FALLBACK_SWEEP_MS = 5000;
const POLLING_SWEEP_MS = 200;

/** `seen` is absent if the process had exited before the watch began. */
type OnExit = (incarnation: string, seen?: { exit: Exit | null }) => void;

interface Watch {
  life: ProcessHandle;
  stopListening: (() => void) | null;
}

/** Reports each watched process's exit once, and only when the kernel confirms the exit. */
export class ExitWatcher {
  readonly #processes: Processes;
  readonly #onExit: OnExit;
  readonly #watches = new Map<string, Watch>();
  #sweep: NodeJS.Timeout | undefined;

  constructor(processes: Processes, onExit: OnExit) {
    this.#processes = processes;
    this.#onExit = onExit;
  }

  watch(pid: number, incarnation: string): void {
    if (this.#watches.has(incarnation)) return;
    const life = this.#processes.holdExactly(pid, incarnation);
    if (!life) {
      this.#onExit(incarnation);
      return;
    }
    const stopListening = life.onExit(() => this.#check(life));
    this.#watches.set(incarnation, { life, stopListening });
    this.#sweep ??= setInterval(
      () => {
        for (const watch of this.#watches.values()) this.#check(watch.life);
      },
      stopListening ? FALLBACK_SWEEP_MS : POLLING_SWEEP_MS,
    );
  }

  unwatch(incarnation: string): void {
    const watch = this.#watches.get(incarnation);
    if (!watch) return;
    this.#watches.delete(incarnation);
    watch.stopListening?.();
    this.#processes.release(watch.life);
    if (this.#watches.size > 0) return;
    clearInterval(this.#sweep);
    this.#sweep = undefined;
  }

  close(): void {
    for (const incarnation of this.#watches.keys()) this.unwatch(incarnation);
  }

  #check(life: ProcessHandle): void {
    let exit: Exit | null;
    try {
      if (!this.#watches.has(life.incarnation) || !life.hasExited()) return;
      exit = life.exit();
    } catch {
      // The check failed, as with EMFILE, which proves nothing. The next sweep tries again.
      return;
    }
    this.unwatch(life.incarnation);
    this.#onExit(life.incarnation, { exit });
  }
}
