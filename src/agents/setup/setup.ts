import { existsSync, lstatSync, mkdirSync, readdirSync, rmdirSync, rmSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { AgentName } from '../../../protocol/agents.ts';
import { launcherText } from '../../home/launcher.ts';
import { fileFailure, readConfig, targetOf, writeConfig } from '../../profiles/config/file.ts';
import { PROFILES } from '../../profiles/index.ts';
import type { Wiring } from '../../profiles/profile.ts';
import { type Edit, planSetup, planUndo } from './plan.ts';
import { launcherPath, launcherWiring, recordPath } from './record.ts';
import { SKILLS } from './skills.ts';

export interface SetupResult {
  agent: AgentName;
  dryRun: boolean;
  changes: { path: string; action: 'create' | 'edit' | 'remove'; added: string[]; removed: string[] }[];
  notes: string[];
}

/** Only lines that differ are shown: the rest of the file may hold keys. */
function linesOnlyIn(text: string | undefined, other: string | undefined): string[] {
  const bare = (line: string): string => line.trim().replace(/^[\]},\s]+|(?<![\]},\s])[\]},\s]+$/g, '');
  const known = new Set(other?.split(/\r\n|\r|\n/).map(bare));
  return (text?.split(/\r\n|\r|\n/) ?? []).filter((line) => /saidso|DISABLE_AGENT_VIEW/.test(line) && !known.has(bare(line)));
}

function writeOrRemove(path: string, text: string | undefined, mark: string): void {
  try {
    if (text === undefined) rmSync(targetOf(path), { force: true });
    else mkdirSync(dirname(targetOf(path)), { recursive: true });
  } catch (error) {
    throw fileFailure(path, 'written', error);
  }
  if (text !== undefined) writeConfig(path, { text, mark });
}

function removeEmptyFolders(paths: string[]): void {
  for (const path of paths.toSorted((a, b) => b.length - a.length)) {
    if (existsSync(path) && lstatSync(path).isDirectory() && readdirSync(path).length === 0) rmdirSync(path);
  }
}

/** Applies all of the edits, or rolls back to none. */
function apply(edits: Edit[], created: string[]): void {
  const made: Edit[] = [];
  try {
    for (const edit of edits) {
      writeOrRemove(edit.path, edit.after, edit.mark);
      made.unshift(edit);
    }
  } catch (error) {
    for (const { path, before, mark } of made) writeOrRemove(path, before, mark);
    throw error;
  } finally {
    removeEmptyFolders(created);
  }
}

export function setUp(agent: AgentName, given: Wiring, { undo, dryRun }: { undo: boolean; dryRun: boolean }): SetupResult {
  const wiring = launcherWiring(agent, given);
  const setup = PROFILES[agent].setup(wiring);
  const plan = undo ? planUndo(setup, wiring) : planSetup(setup, wiring);
  if (plan.hasOwnServer && given.hooksByMcp) return setUp(agent, { ...given, hooksByMcp: false }, { undo, dryRun });
  const edits = plan.edits.filter(({ before, after }) => before !== after);
  const ownFile = (path: string, text: string): Edit => ({
    path,
    mark: '',
    before: readConfig(path)?.text,
    after: undo ? undefined : text,
  });
  const own = [
    ownFile(recordPath(setup), `${JSON.stringify(plan.record)}\n`),
    ownFile(launcherPath(setup), launcherText(wiring.env, wiring.home.launcher)),
  ];
  // The record is written first and removed last, so that an interrupted set-up can still be undone.
  const all = (undo ? [...edits, ...own.toReversed()] : [...own, ...edits]).filter(({ before, after }) => before !== after);
  if (!dryRun) apply(all, [...plan.record.created, ...Object.keys(SKILLS).map((name) => join(setup.skills, name))]);
  const changes = edits.map(({ path, before, after }): SetupResult['changes'][number] => {
    const action = before === undefined ? 'create' : after === undefined ? 'remove' : 'edit';
    const isSkill = path.endsWith('SKILL.md');
    return { path, action, added: isSkill ? [] : linesOnlyIn(after, before), removed: isSkill ? [] : linesOnlyIn(before, after) };
  });
  return { agent, dryRun, changes, notes: plan.notes };
}
