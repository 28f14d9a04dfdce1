import { HOOK_TEXT_SIZE } from '../../../protocol/agents.ts';

/** Measures and cuts a hook's text in the unit that the agent limits: bytes for Codex, and characters for the others. */
export class HookTextSizer {
  readonly #isInBytes: boolean;

  constructor(agent: string | null | undefined) {
    this.#isInBytes = agent === 'codex';
  }

  sizeOf(text: string): number {
    return this.#isInBytes ? Buffer.byteLength(text) : text.length;
  }

  /** The room that is left for a further paragraph after `text`. */
  roomAfter(text: string): number {
    return HOOK_TEXT_SIZE - this.sizeOf(text) - 2;
  }

  /** `ending` marks the cut, and counts towards the size. */
  cut(text: string, size: number, ending: string): string {
    if (this.sizeOf(text) <= size) return text;
    const room = Math.max(0, size - this.sizeOf(ending));
    const length = this.#isInBytes ? new TextEncoder().encodeInto(text, new Uint8Array(room)).read : room;
    return text.slice(0, length).toWellFormed() + ending;
  }
}
