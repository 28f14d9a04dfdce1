// Turns the events that a headless agent prints, one JSON object a line, into text for a person.
import { describeInput } from './tool-input.ts';

const SUMMARY_CHARACTERS = 300;

/** A message, or a piece of one that the next event may continue. */
export type Shown = string | { piece: string };

export interface Stream {
  /** The options that choose the agent's output format. If the user gives one, the output is left as it is. */
  formatOptions: string[];
  /** The arguments that make the agent print events. */
  args: string[];
  /** Undefined for an event that is not this agent's, or has nothing to show. May throw on an unexpected event. */
  show(event: never): (Shown | undefined)[] | undefined;
}

function summary(text: string): string {
  const line = text
    .trim()
    .slice(0, 10 * SUMMARY_CHARACTERS)
    .replace(/\s+/g, ' ');
  return line.length > SUMMARY_CHARACTERS ? `${line.slice(0, SUMMARY_CHARACTERS).toWellFormed()}…` : line;
}

export function toolCall(name: string | undefined, input: unknown): string {
  const detail = summary(describeInput(input) ?? '');
  return `> ${name ?? 'tool'}${['', '{}', 'null'].includes(detail) ? '' : `: ${detail}`}`;
}

/** A tool's result is shown only if it is a failure. `reason` is text, or blocks of text. */
export function toolFailure(reason: unknown): string {
  const text = Array.isArray(reason) ? reason.map((block) => block?.text ?? '').join(' ') : String(reason ?? '');
  return `  failed: ${summary(text) || 'no reason was given'}`;
}

/** On one line, because the last line of the output is a failed task's reason. */
export function turnFailure(reason: string | undefined): string {
  return `The turn failed: ${summary(reason ?? '') || 'no reason was given'}`;
}
