import { PerProcess } from './per-process.ts';

/** Agents that wait to be woken. An agent starts a new wait after every turn, and only the newest may wake it. */
export class IdleWaits {
  /** For each coordinator, the last event of each run that it has been woken for. */
  readonly announced = new PerProcess(() => new Map<string, number>());
  readonly #dismiss = new Map<string, () => void>();

  /** Registers an agent's wait, and dismisses its earlier one. Returns a function that withdraws the new wait. */
  enter(incarnation: string, onDismissed: () => void): () => void {
    this.dismiss(incarnation);
    this.#dismiss.set(incarnation, onDismissed);
    return () => this.#dismiss.get(incarnation) === onDismissed && this.#dismiss.delete(incarnation);
  }

  dismiss(incarnation: string): void {
    this.#dismiss.get(incarnation)?.();
  }
}
