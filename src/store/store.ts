import { Agents } from './agents.ts';
import { Assignments } from './assignments.ts';
import { Database } from './database.ts';
import { Dispatches } from './dispatches.ts';
import { Journal } from './journal.ts';
import { Messages } from './messages.ts';
import { openDatabase } from './open.ts';
import { Peers } from './peers.ts';
import { PinIndex } from './pins.ts';
import { Questions } from './questions.ts';
import { Receipts } from './receipts.ts';
import { Refusals } from './refusals.ts';
import { Runs } from './runs.ts';
import { Workers } from './workers.ts';

export interface Store {
  db: Database;
  pins: PinIndex;
  runs: Runs;
  workers: Workers;
  agents: Agents;
  dispatches: Dispatches;
  assignments: Assignments;
  questions: Questions;
  messages: Messages;
  refusals: Refusals;
  journal: Journal;
  receipts: Receipts;
  peers: Peers;
}

export function openStore(path: string): Store {
  const db = new Database(openDatabase(path));
  const pins = new PinIndex(db);
  return {
    db,
    pins,
    runs: new Runs(db, pins),
    workers: new Workers(db, pins),
    agents: new Agents(db),
    dispatches: new Dispatches(db),
    assignments: new Assignments(db),
    questions: new Questions(db),
    messages: new Messages(db),
    refusals: new Refusals(db),
    journal: new Journal(db),
    receipts: new Receipts(db),
    peers: new Peers(db),
  };
}
