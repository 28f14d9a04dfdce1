// A branch, its user and some tasks, in plain data, around the queue's real rule. A commit is the set of the changes that it holds.
import assert from 'node:assert/strict';
import fc from 'fast-check';

const SEND_BACKS = 3;

const task = fc.record({
  files: fc.subarray(['a', 'b', 'c', 'd', 'e', 'f'], { maxLength: 2 }),
  /** It fails together with this other task, until one of the two has been redone on top of the other. */
  rival: fc.option(fc.nat(11), { freq: 2 }),
  /** How many turns pass before it begins at the tip, and how many its worker takes. */
  delay: fc.oneof(fc.constant(0), fc.nat(60)),
  pace: fc.nat(12),
});
const happening = fc.constantFrom(
  ...Array(14).fill('nothing'),
  'flake',
  'flake',
  'commit',
  'break',
  'mend',
  'crash',
  'edit',
  'stash',
);
const story = fc.record({
  tasks: fc.array(task, { minLength: 1, maxLength: 12, size: 'max' }),
  happenings: fc.array(happening, { maxLength: 80, size: 'max' }),
});

class Night {
  /** Oldest first. Each has its `name` and `files`, and the names of those that it was made on top of. */
  branch = [];
  builds = [];
  runs = 0;
  isEdited = false;
  #passed = new Set();
  #flaked = new Set();
  #ids = 0;

  constructor(rules, tasks, tally = {}) {
    this.rules = rules;
    this.count = (what) => (tally[what] = (tally[what] ?? 0) + 1);
    this.tasks = tasks.map(({ files, rival, pace, delay = 0 }, at) => ({
      ...{ name: `t${at}`, files: [...files, `own${at}`], rival: `t${rival}`, pace, left: pace + delay },
      ...{ stage: 'working', saw: [], sendBacks: 0, clashes: 0 },
    }));
  }

  get tip() {
    return this.branch.map(({ name }) => name).join();
  }

  get waiting() {
    return this.tasks.filter(({ stage }) => stage === 'waiting').sort((a, b) => a.place - b.place);
  }

  named(id) {
    return this.tasks.find((each) => each.id === id);
  }

  clashes(task, commits) {
    return commits.some(({ name, files }) => !task.saw.includes(name) && files.some((file) => task.files.includes(file)));
  }

  isSound(commits) {
    const isAtOdds = (one, other) =>
      one !== other && one.rival === other.name && !one.saw.includes(other.name) && !other.saw.includes(one.name);
    return (
      !commits.findLast(({ isBroken }) => isBroken !== undefined)?.isBroken &&
      !commits.some((one) => commits.some((other) => isAtOdds(one, other)))
    );
  }

  /** A flake fails sound files, but never the same files twice. */
  check(commits, mayFlake) {
    const key = commits.map(({ name }) => name).join();
    if (this.#passed.has(key)) return 'passed';
    this.runs++;
    const flakes = mayFlake && !this.#flaked.has(key) && this.#flaked.add(key) && this.count('flake');
    if (flakes || !this.isSound(commits)) return 'failed';
    this.#passed.add(key);
    return 'passed';
  }

  userCommits(more = {}) {
    this.branch.push({ name: `user${this.#ids++}`, files: [], saw: [], ...more });
  }

  sendBack(task, why, isFree = false) {
    this.count(why);
    const sendBacks = task.sendBacks + (isFree ? 0 : 1);
    const stage = sendBacks > SEND_BACKS ? 'failed' : 'working';
    Object.assign(task, { stage, left: task.pace, sendBacks, saw: this.branch.map(({ name }) => name) });
  }

  work() {
    for (const each of this.tasks.filter(({ left, pace, stage }) => stage === 'working' && left === pace))
      each.saw = this.branch.map(({ name }) => name);
    for (const each of this.tasks.filter(({ stage }) => stage === 'working'))
      if (each.left-- <= 0)
        Object.assign(each, {
          stage: 'waiting',
          id: `l${this.#ids++}`,
          place: each.place ?? this.#ids,
          clashedWith: undefined,
          blockedBy: undefined,
        });
    for (const each of this.waiting.filter(({ blockedBy }) => blockedBy)) {
      each.wasBlocked = true;
      if (each.blockedBy === 'tip' ? each.blockedAt !== this.tip : !this.isEdited) each.blockedBy = undefined;
    }
  }

  build(ids, happening) {
    const [tip, members] = [this.tip, []];
    for (const task of ids.map((id) => this.named(id))) {
      assert.equal(task.stage, 'waiting', 'only waiting work is built');
      if (!this.clashes(task, [...this.branch, ...members])) members.push(task);
      else if (members.length === 0) task.clashedWith = tip;
    }
    if (members.length === 0) return;
    if (members.length > 1) this.count('batch');
    const state = happening === 'crash' ? 'running' : this.check([...this.branch, ...members], happening === 'flake');
    const failure = { key: 'check', kind: 'shared' };
    this.builds.push({
      id: `b${this.#ids++}`,
      tip,
      subject: 'work',
      offered: ids,
      members: members.map(({ id }) => id),
      state,
      failure,
    });
  }

  move({ members: ids, tip }) {
    const members = ids.map((id) => this.named(id));
    assert.equal(tip, this.tip, "the user's commits are kept");
    assert.ok(
      members.every((each) => each?.stage === 'waiting'),
      'a change lands once',
    );
    const edited = members.filter(({ files }) => this.isEdited && files.includes('a'));
    for (const each of edited) each.blockedBy = this.count('obstructed') && 'obstacle';
    if (edited.length > 0) return;
    for (const each of members) this.branch.push(Object.assign(each, { stage: 'landed' }));
    assert.ok(this.#passed.has(this.tip), 'the branch moves only to files that passed');
    this.builds = this.rules.afterMove(this.builds, ids, this.tip);
  }

  /** Returns whether anything is still going on. */
  turn(happening) {
    this.work();
    const { tip } = this;
    const entries = this.waiting.map(({ id, files, blockedBy, clashedWith, sendBacks }) => ({
      id,
      follows: [],
      terms: '',
      blockedBy,
      clashedWith,
      sendBacks,
      files: () => files,
    }));
    const sentBackTasks = this.tasks.filter(({ stage, sendBacks }) => stage === 'working' && sendBacks > 0);
    const step = this.rules.nextStep({ tip, entries, builds: this.builds, sentBackTasks });
    const [task, build] = [step.id && this.named(step.id), this.builds.find(({ id }) => id === step.build)];
    if (step.do === 'build') this.build(step.ids, happening);
    else if (step.do === 'move') this.move(build);
    else if (step.do === 'probe') {
      const state = happening === 'crash' ? 'running' : this.check(this.branch, happening === 'flake');
      this.builds.push({ ...build, id: `b${this.#ids++}`, subject: step.on, state });
    } else if (step.do === 'blame') {
      assert.ok(
        this.isSound(this.branch) && !this.isSound([...this.branch, task]),
        'only a task that breaks a sound branch is blamed',
      );
      this.sendBack(task, 'blamed');
    } else if (step.do === 'excuse') {
      assert.ok(!this.isSound(this.branch), 'work is blocked only by a branch that fails');
      Object.assign(task, { blockedBy: this.count('excused') && 'tip', blockedAt: tip });
    } else if (step.do === 'defer') Object.assign(task, { blockedBy: this.count('deferred') && 'entry', clashedWith: undefined });
    else if (step.do === 'send_back') {
      assert.ok(this.clashes(task, this.branch), 'only a task that clashes with the branch is sent back for that');
      if (step.isFree) assert.ok(!this.isSound(this.branch), 'a send-back is free only while the branch fails');
      else assert.ok(++task.clashes < SEND_BACKS || task.wasBlocked, 'newer work does not use up the send-backs of a task');
      this.sendBack(task, 'clashed', step.isFree);
    }
    if (happening === 'commit') this.userCommits();
    if (happening === 'break' || happening === 'mend') this.userCommits({ isBroken: happening === 'break' });
    if (happening === 'edit' || happening === 'stash') this.isEdited = happening === 'edit';
    return step.do !== 'wait' || this.tasks.some(({ stage }) => stage === 'working');
  }

  finish() {
    for (let turns = 0; this.turn('nothing'); turns++) assert.ok(turns < 2000, 'the night comes to an end');
    assert.deepEqual(this.waiting, [], 'no task waits for ever');
  }
}

/** Throws at the first promise that is broken. Returns how often each thing was met. */
export function checkNights(rules, options) {
  const tally = {};
  const property = fc.property(story, ({ tasks, happenings }) => {
    const night = new Night(rules, tasks, tally);
    for (const each of happenings) night.turn(each);
    if (!night.isSound(night.branch)) night.turn('mend');
    night.turn('stash');
    night.finish();
    for (const { stage, sendBacks, clashes: own } of night.tasks)
      assert.ok(stage === 'landed' || sendBacks > own, 'a task that breaks nothing lands');
  });
  fc.assert(property, options);
  return tally;
}

/** The runs of the check that it takes to land some tasks that are all waiting, of which one may break the branch. */
export function runsFor(rules, count, bad) {
  const night = new Night(
    rules,
    Array.from({ length: count }, (_, at) => ({ files: [], rival: at === bad ? 'x' : null, pace: 0 })),
  );
  night.branch.push({ name: 'tx', files: [], saw: [] });
  if (bad !== undefined) night.tasks[bad].sendBacks = SEND_BACKS;
  night.finish();
  return night.runs;
}

/** The send-backs that it takes to land tasks of these delays and paces, which all edit one place. */
export function sendBacksFor(rules, paces) {
  const night = new Night(
    rules,
    paces.map(([delay, pace]) => ({ files: ['a'], rival: null, delay, pace })),
  );
  night.finish();
  return night.tasks.reduce((sum, { sendBacks }) => sum + sendBacks, 0);
}
