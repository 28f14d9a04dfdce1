// Codex cuts the middle out of a tool's long answer, by a limit that depends on its model. So it gets such an answer in pages.

import type { Tool } from '@modelcontextprotocol/sdk/types.js';
import { HOOK_TEXT_SIZE } from '../../../protocol/agents.ts';

export const CODEX_CLIENT = 'codex-mcp-client';

export const MORE_TOOL: Tool = {
  name: 'more',
  description: 'Read on in a long answer',
  inputSchema: { type: 'object', properties: {} },
  annotations: { readOnlyHint: true },
};

const MORE_NOTICE = '\n[There is more. Call the tool more.]';

export interface Answer {
  text: string;
  /** Marks the events or mail in the answer as read. */
  acknowledge?: (() => Promise<unknown>) | undefined;
}

export class Pages {
  #rest: Answer | undefined;

  /** Only the last page acknowledges, so events and mail are delivered again unless the agent reads to the end. */
  first(answer: Answer): Answer {
    const { read } = new TextEncoder().encodeInto(answer.text, new Uint8Array(HOOK_TEXT_SIZE));
    if (read === answer.text.length) return answer;
    this.#rest = { ...answer, text: answer.text.slice(read) };
    return { text: answer.text.slice(0, read) + MORE_NOTICE };
  }

  next(): Answer {
    const rest = this.#rest ?? { text: 'There is no more.' };
    this.#rest = undefined;
    return this.first(rest);
  }
}
