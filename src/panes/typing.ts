// Submits a line to a program in a pane. When unsure, it types nothing.

import { setTimeout as sleep } from 'node:timers/promises';
import { asksQuestion, awaitsPerson, otherWorkspace, type Screen } from './screen.ts';
import { Objection, type Typist } from './terminal.ts';

/** One pane of one terminal. Its keys throw an Objection if the terminal knows a reason against them. */
export interface Keyboard {
  /** Differs whenever the screen does. */
  capture(): Promise<string>;
  read(captured: string): Screen;
  paste(line: string): Promise<void>;
  pressEnter(): Promise<void>;
}

const STILL_FOR_MS = 400;
const LOOK_EVERY_MS = 80;
const PATIENCE_MS = 10_000;

/** Throws an Objection if there is a reason. */
export function objectIf(why: string | undefined | false): void {
  if (why) throw new Objection(why);
}

/** Undefined when the screen keeps changing. */
async function stillScreen(keyboard: Keyboard): Promise<Screen | undefined> {
  const start = performance.now();
  let [seen, seenSince]: [string | undefined, number] = [undefined, start];
  for (; performance.now() - start < PATIENCE_MS; await sleep(LOOK_EVERY_MS)) {
    const now = await keyboard.capture();
    if (now !== seen) [seen, seenSince] = [now, performance.now()];
    else if (performance.now() - seenSince >= STILL_FOR_MS) return keyboard.read(now);
  }
  return undefined;
}

/** With no line it only checks. */
export async function typeLine(keyboard: Keyboard, line: string | undefined, { cwd, check }: Typist): Promise<void> {
  const screen = await stillScreen(keyboard);
  if (!screen) throw new Objection('its screen keeps changing, so it may be at work');
  const shown = cwd && otherWorkspace(screen, cwd);
  objectIf(shown ? `its screen shows the workspace ${shown}, but it runs in ${cwd}` : false);
  objectIf(awaitsPerson(screen) && 'its screen shows a draft, or a question for a person');
  if (line === undefined) return;
  check();
  // An escape sequence could end the bracketed paste, and the rest would be taken for keys.
  await keyboard.paste(line.replace(/\p{Cc}/gu, ' '));
  // An agent that is still taking in a paste treats Enter as part of it.
  const pasted = await stillScreen(keyboard);
  try {
    objectIf(pasted !== undefined && asksQuestion(pasted) && 'a question for a person has come up');
    check();
    await keyboard.pressEnter();
  } catch (error) {
    throw error instanceof Objection ? new Objection(`${error.message}; the line is pasted, and not submitted`) : error;
  }
}
