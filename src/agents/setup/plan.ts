// Works out every edit before any is made, so that one bad file changes nothing.
import { hash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { readConfig, targetOf } from '../../profiles/config/file.ts';
import { type JsonUndoRecord, mergeJson, unmergeJson } from '../../profiles/config/json-merge.ts';
import { addToml, removeToml, renewToml } from '../../profiles/config/toml-edit.ts';
import type { ConfigFile, Setup, Wiring } from '../../profiles/profile.ts';
import { readSetupRecord, recordPath, type SetupRecord, skillPath } from './record.ts';
import { SKILLS } from './skills.ts';

export interface Edit {
  path: string;
  /** The byte-order mark that the file began with, in hex. Empty if it had none. */
  mark: string;
  /** Undefined if the file does not exist. */
  before: string | undefined;
  after: string | undefined;
}

export interface Plan {
  edits: Edit[];
  record: SetupRecord;
  notes: string[];
  /** The user has a server named saidso of their own, which may lack the tool for hooks. */
  hasOwnServer?: boolean;
}

function editOf(path: string, change: (before: string | undefined) => string | undefined): Edit {
  const config = readConfig(path);
  return { path, mark: config?.mark ?? '', before: config?.text, after: change(config?.text) };
}

/** Removes saidso's settings. With no record, as in settings copied from another machine, only those that name saidso go. */
function removeSettings(text: string, file: ConfigFile, earlier: SetupRecord | undefined): string {
  if ('toml' in file) return removeToml(text, file.toml, file.path);
  const guess: JsonUndoRecord = {
    added: file.json.filter((addition) => JSON.stringify(addition).includes('saidso')),
    containers: [],
  };
  return unmergeJson(text, earlier?.json[file.path] ?? guess, file.path);
}

function addSettings(original: string, file: ConfigFile, plan: Plan): string {
  const { record, notes } = plan;
  const noteSkipped = (name: string): void => {
    notes.push(`${file.path} has its own ${name}, which was left as it is.`);
    plan.hasOwnServer ||= name.endsWith('.saidso');
  };
  if ('json' in file) {
    const merged = mergeJson(original, file.json, file.path);
    record.json[file.path] = merged.trace;
    for (const { path } of merged.skipped) noteSkipped(path.join('.'));
    return merged.text;
  }
  return file.toml.reduce((text, addition) => {
    const added = renewToml(text, addition, file.path) ?? addToml(text, addition, file.path);
    if (added === undefined) noteSkipped(addition.isOurs ? addition.table : `${addition.table}.${Object.keys(addition.entries)}`);
    return added ?? text;
  }, original);
}

function skillEdits(setup: Setup, earlier: SetupRecord | undefined, plan: Plan, isUndo: boolean): Edit[] {
  return Object.entries(SKILLS).map(([name, skill]) => {
    const path = skillPath(setup, name);
    return editOf(path, (before) => {
      if (before !== undefined && before !== skill && hash('sha256', before) !== earlier?.skills[path]) {
        plan.notes.push(`${path} has been edited, and was left as it is.`);
        return before;
      }
      plan.record.skills[path] = hash('sha256', skill);
      return isUndo ? undefined : skill;
    });
  });
}

function emptyPlan({ coordinator, hooksByMcp, home, saidso }: Wiring, created: string[]): Plan {
  return {
    edits: [],
    record: { coordinator, hooksByMcp, home: home.directory, saidso, created, json: {}, skills: {} },
    notes: [],
  };
}

function missingPaths(path: string): string[] {
  return existsSync(path) ? [] : [...missingPaths(dirname(path)), path];
}

/** What an earlier set-up added to files that the agent does not read any more. An undo must still remove it. */
function formerFiles(setup: Setup, earlier: SetupRecord | undefined): SetupRecord['json'] {
  return Object.fromEntries(
    Object.entries(earlier?.json ?? {}).filter(([path]) => !setup.files.some((file) => file.path === path)),
  );
}

export function planSetup(setup: Setup, wiring: Wiring): Plan {
  const earlier = readSetupRecord(setup);
  const plan: Plan = emptyPlan(wiring, []);
  plan.record.json = formerFiles(setup, earlier);
  for (const file of setup.files) {
    plan.edits.push(
      editOf(file.path, (before = '') => {
        const known = earlier?.json[file.path];
        // A file that already has exactly the wanted settings is left alone, so that nothing is reordered.
        if (known && 'json' in file && isCurrent(before, file, known)) {
          plan.record.json[file.path] = known;
          return before;
        }
        return addSettings('toml' in file ? before : removeSettings(before, file, earlier), file, plan);
      }),
    );
  }
  plan.edits.push(...skillEdits(setup, earlier, plan, false));
  const paths = [recordPath(setup), ...plan.edits.map(({ path }) => targetOf(path))];
  plan.record.created = [...new Set([...(earlier?.created ?? []), ...paths.flatMap(missingPaths)])];
  plan.notes.push(...setup.notes);
  return plan;
}

function isCurrent(text: string, { json, path }: Extract<ConfigFile, { json: unknown }>, known: JsonUndoRecord): boolean {
  const wanted = new Set(json.map((addition) => JSON.stringify(addition)));
  return known.added.every((addition) => wanted.has(JSON.stringify(addition))) && mergeJson(text, json, path).text === text;
}

export function planUndo(setup: Setup, wiring: Wiring): Plan {
  const earlier = readSetupRecord(setup);
  const plan: Plan = emptyPlan(wiring, earlier?.created ?? []);
  const former = Object.keys(formerFiles(setup, earlier));
  for (const file of [...setup.files, ...former.map((path) => ({ path, json: [] }))]) {
    plan.edits.push(
      editOf(file.path, (before) => {
        const after = before && removeSettings(before, file, earlier);
        return after === '' && plan.record.created.includes(targetOf(file.path)) ? undefined : after;
      }),
    );
  }
  plan.edits.push(...skillEdits(setup, earlier, plan, true));
  return plan;
}
