import { readScreen } from '../screen.ts';
import type { Recipient } from '../terminal.ts';
import { type Keyboard, refuseTypingIf, typeLine } from '../typing.ts';
import { type TmuxServer, tmux } from './commands.ts';

export interface TypingTarget {
  server: TmuxServer;
  pane: string;
  rootPid: number;
}

/** Pairs of a tmux format that is true when typing is unsafe, and the reason to report. */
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

/** Runs `action` unless a guard objects, and returns the objection. The server does both in one command, so there is no race. */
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

export function keyboardOf(target: TypingTarget): Keyboard {
  const { server, pane } = target;
  return {
    capture: () =>
      tmux(server, ['display-message', '-p', '-t', pane, '#{cursor_x} #{cursor_y}'], ['capture-pane', '-ep', '-t', pane]),
    read(captured) {
      const [cursor = '', ...lines] = captured.split('\n');
      const [cursorColumn = 0, cursorRow = 0] = cursor.split(' ').map(Number);
      return readScreen(lines.join('\n'), cursorColumn, cursorRow);
    },
    async paste(line) {
      const buffer = `saidso-${process.pid}-${pane.slice(1)}`;
      const objection = await guarded(target, `paste-buffer -d -p -b ${buffer} -t ${pane}`, [
        'set-buffer',
        '-b',
        buffer,
        '--',
        line,
      ]);
      if (objection) await tmux(server, ['delete-buffer', '-b', buffer]);
      refuseTypingIf(objection);
    },
    pressEnter: async () => refuseTypingIf(await guarded(target, `send-keys -t ${pane} Enter`)),
  };
}

export async function typeIntoPane(target: TypingTarget, line: string | undefined, recipient: Recipient): Promise<void> {
  refuseTypingIf(await objectionTo(target));
  await typeLine(keyboardOf(target), line, recipient);
}
