import { setTimeout as sleep } from 'node:timers/promises';
import { asksQuestion, awaitsPerson, otherWorkspace, readScreen, type Screen } from '../screen.ts';
import { Objection, type Typist } from '../terminal.ts';
import { type TmuxServer, tmux } from './commands.ts';

export interface TypingTarget {
  server: TmuxServer;
  pane: string;
  rootPid: number;
}

const STILL_FOR_MS = 400;
const LOOK_EVERY_MS = 80;
const PATIENCE_MS = 10_000;

/** Each is a tmux format that is true when typing would do harm, and the reason to give. */
function guards({ rootPid }: TypingTarget): [string, string][] {
  return [
    // Pasting into a dead pane crashes tmux 3.3a.
    ['#{pane_dead}', 'the pane is dead'],
    [`#{!=:#{pane_pid},${rootPid}}`, 'the pane was respawned'],
    ['#{pane_in_mode}', 'the pane is in copy mode or another mode'],
    ['#{pane_input_off}', 'input to the pane is turned off'],
    ['#{pane_synchronized}', 'synchronize-panes is on, so the keys would reach other panes'],
  ];
}

/** Expands to the first reason that holds, or to nothing. */
function objectionFormat(target: TypingTarget): string {
  return guards(target).reduceRight(
    (rest, [condition, reason]) => `#{?${condition},${reason.replaceAll(',', '#,')},${rest}}`,
    '',
  );
}

async function objectionTo(target: TypingTarget): Promise<string> {
  return (await tmux(target.server, ['display-message', '-p', '-t', target.pane, objectionFormat(target)])).trim();
}

/** The guards are checked inside the server, in the same command, so nothing can change in between. Returns the objection. */
async function guarded(target: TypingTarget, action: string, ...before: string[][]): Promise<string> {
  const { server, pane } = target;
  const objection = objectionFormat(target);
  const output = await tmux(server, ...before, [
    'if-shell',
    '-F',
    '-t',
    pane,
    objection,
    `display-message -p -t ${pane} '${objection}'`,
    action,
  ]);
  return output.trim();
}

export async function paste(target: TypingTarget, line: string): Promise<string> {
  const buffer = `saidso-${process.pid}-${target.pane.slice(1)}`;
  // An escape sequence could end the bracketed paste, and the rest would be taken for keys.
  const harmless = line.replace(/\p{Cc}/gu, ' ');
  const objection = await guarded(target, `paste-buffer -d -p -b ${buffer} -t ${target.pane}`, [
    'set-buffer',
    '-b',
    buffer,
    '--',
    harmless,
  ]);
  if (objection) await tmux(target.server, ['delete-buffer', '-b', buffer]);
  return objection;
}

export function pressEnter(target: TypingTarget): Promise<string> {
  return guarded(target, `send-keys -t ${target.pane} Enter`);
}

/** Undefined when the screen keeps changing. */
async function stillScreen({ server, pane }: TypingTarget): Promise<Screen | undefined> {
  const start = performance.now();
  let [seen, seenSince] = ['', start];
  for (; performance.now() - start < PATIENCE_MS; await sleep(LOOK_EVERY_MS)) {
    const now = await tmux(
      server,
      ['display-message', '-p', '-t', pane, '#{cursor_x} #{cursor_y}'],
      ['capture-pane', '-ep', '-t', pane],
    );
    if (now !== seen) [seen, seenSince] = [now, performance.now()];
    else if (performance.now() - seenSince >= STILL_FOR_MS) {
      const [cursor = '', ...lines] = now.split('\n');
      const [cursorColumn = 0, cursorRow = 0] = cursor.split(' ').map(Number);
      return readScreen(lines.join('\n'), cursorColumn, cursorRow);
    }
  }
  return undefined;
}

function object(why: string | undefined | false): void {
  if (why) throw new Objection(why);
}

/** When unsure, it types nothing. */
export async function typeLine(target: TypingTarget, line: string | undefined, { cwd, check }: Typist): Promise<void> {
  object(await objectionTo(target));
  const screen = await stillScreen(target);
  if (!screen) throw new Objection('its screen keeps changing, so it may be at work');
  const shown = cwd && otherWorkspace(screen, cwd);
  object(shown ? `its screen shows the workspace ${shown}, but it runs in ${cwd}` : false);
  object(awaitsPerson(screen) && 'its screen shows a draft, or a question for a person');
  if (line === undefined) return;
  check();
  object(await paste(target, line));
  // An agent that is still taking in a paste treats Enter as part of it.
  const pasted = await stillScreen(target);
  try {
    object(pasted !== undefined && asksQuestion(pasted) && 'a question for a person has come up');
    check();
    object(await pressEnter(target));
  } catch (error) {
    throw error instanceof Objection ? new Objection(`${error.message}; the line is pasted, and not submitted`) : error;
  }
}
