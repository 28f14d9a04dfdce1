import { Agents } from './agents.ts';
import { Alarms } from './alarms.ts';
import { Arrivals } from './arrivals.ts';
import { Assignments } from './assignments.ts';
import { Bases } from './bases.ts';
import { CheckoutFolders } from './checkouts.ts';
import { Database } from './database.ts';
import { Dispatches } from './dispatches.ts';
import { Journal } from './journal.ts';
import { Builds, Landings } from './landings.ts';
import { Launches } from './launches.ts';
import { Messages } from './messages.ts';
import { openDatabase } from './open.ts';
import { Operators } from './operators.ts';
import { Passes } from './passes.ts';
import { PinIndex } from './pins.ts';
import { Pruning } from './pruning.ts';
import { Questions } from './questions.ts';
import { Readings } from './readings.ts';
import { Receipts } from './receipts.ts';
import { Refusals } from './refusals.ts';
import { Remotes } from './remotes.ts';
import { Runs } from './runs.ts';
import { Scripts } from './scripts.ts';
import { Snapshots } from './snapshots.ts';
import { Submissions } from './submissions.ts';
import { Tasks } from './tasks.ts';
import { Texts } from './texts.ts';
import { Workers } from './workers.ts';
import { Worktrees } from './worktrees.ts';

export interface Store {
  db: Database;
  texts: Texts;
  pins: PinIndex;
  runs: Runs;
  workers: Workers;
  launches: Launches;
  operators: Operators;
  alarms: Alarms;
  agents: Agents;
  dispatches: Dispatches;
  assignments: Assignments;
  questions: Questions;
  messages: Messages;
  refusals: Refusals;
  journal: Journal;
  receipts: Receipts;
  remotes: Remotes;
  pruning: Pruning;
  submissions: Submissions;
  snapshots: Snapshots;
  worktrees: Worktrees;
  bases: Bases;
  checkouts: CheckoutFolders;
  scripts: Scripts;
  tasks: Tasks;
  landings: Landings;
  builds: Builds;
  passes: Passes;
  readings: Readings;
  arrivals: Arrivals;
}

export function openStore(path: string): Store {
  const db = new Database(openDatabase(path));
  const pins = new PinIndex(db);
  const texts = new Texts(db);
  const alarms = new Alarms(db);
  return {
    db,
    alarms,
    launches: new Launches(db),
    operators: new Operators(db, pins),
    texts,
    pins,
    runs: new Runs(db, pins),
    workers: new Workers(db, pins),
    agents: new Agents(db),
    dispatches: new Dispatches(db, texts),
    assignments: new Assignments(db),
    questions: new Questions(db, texts),
    messages: new Messages(db, texts),
    refusals: new Refusals(db, texts),
    journal: new Journal(db, texts, alarms),
    receipts: new Receipts(db, texts),
    remotes: new Remotes(db),
    pruning: new Pruning(db),
    submissions: new Submissions(db, texts),
    snapshots: new Snapshots(db, texts),
    worktrees: new Worktrees(db),
    bases: new Bases(db),
    checkouts: new CheckoutFolders(db),
    scripts: new Scripts(db),
    tasks: new Tasks(db, texts),
    landings: new Landings(db),
    builds: new Builds(db),
    passes: new Passes(db),
    readings: new Readings(db),
    arrivals: new Arrivals(db),
  };
}
