// Types a line into the program in a pane. If typing might be unsafe, nothing is typed.

import { setTimeout as sleep } from 'node:timers/promises';
import { asksQuestion, awaitsPerson, otherWorkspace, type Screen } from './screen.ts';
import { type Recipient, UnsafeToType } from './terminal.ts';

/** Access to one pane. `paste` and `pressEnter` throw an UnsafeToType if the terminal knows a reason not to type. */
export interface Keyboard {
  /** A snapshot that changes whenever the screen changes. */
  capture(): Promise<string>;
  read(captured: string): Screen;
  paste(line: string): Promise<void>;
  pressEnter(): Promise<void>;
}

const STABLE_FOR_MS = 400;
const POLL_MS = 80;
const TIMEOUT_MS = 10_000;

/** Throws an UnsafeToType if there is a reason. */
export function refuseTypingIf(why: string | undefined | false): void {
  if (why) throw new UnsafeToType(why);
}

/** Waits until the screen stops changing. Undefined if it never does. */
async function stableScreen(keyboard: Keyboard): Promise<Screen | undefined> {
  const start = performance.now();
  let [seen, seenSince]: [string | undefined, number] = [undefined, start];
  for (; performance.now() - start < TIMEOUT_MS; await sleep(POLL_MS)) {
    const now = await keyboard.capture();
    if (now !== seen) [seen, seenSince] = [now, performance.now()];
    else if (performance.now() - seenSince >= STABLE_FOR_MS) return keyboard.read(now);
  }
  return undefined;
}

/** With no line, only checks that typing would be safe. */
export async function typeLine(keyboard: Keyboard, line: string | undefined, { cwd, check }: Recipient): Promise<void> {
  const screen = await stableScreen(keyboard);
  if (!screen) throw new UnsafeToType('its screen keeps changing, so it may be at work');
  const shown = cwd && otherWorkspace(screen, cwd);
  refuseTypingIf(shown ? `its screen shows the workspace ${shown}, but it runs in ${cwd}` : false);
  refuseTypingIf(awaitsPerson(screen) && 'its screen shows a draft, or a question for a person');
  if (line === undefined) return;
  check();
  // Remove control characters: an escape sequence could end the bracketed paste, and the rest would count as key presses.
  await keyboard.paste(line.replace(/\p{Cc}/gu, ' '));
  // An agent that is still reading a paste treats Enter as part of the paste.
  const pasted = await stableScreen(keyboard);
  try {
    refuseTypingIf(pasted !== undefined && asksQuestion(pasted) && 'a question for a person has come up');
    check();
    await keyboard.pressEnter();
  } catch (error) {
    throw error instanceof UnsafeToType ? new UnsafeToType(`${error.message}; the line is pasted, and not submitted`) : error;
  }
}
