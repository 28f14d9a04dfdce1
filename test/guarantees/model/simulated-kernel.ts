// Above any kernel's pid_max, so that no simulated pid can name a real process.
const FIRST_PID = 2 ** 22 + 1000;
const ARGV = { host: ['sshd'], shell: ['bash'], agent: ['agent'] };

/** A process table behind the Kernel interface. A socket's descriptor is the serial number of the process that connected. */
export class SimulatedKernel {
  host = { machine: 'model', boot: 'model', pidNamespace: 'model', identity: 'serial numbers' };
  table = [];
  signalled = new Set();
  /** Otherwise simulated processes survive every signal. */
  obeysSignals = false;
  #byPid = new Map();

  get living() {
    return this.table.filter(({ isAlive }) => isAlive);
  }

  /** The lowest free pid is taken, so pids are reused at once. */
  spawn(parent, kind, leadsPane = false) {
    let pid = FIRST_PID;
    while (this.#byPid.has(pid)) pid++;
    const serial = this.table.length;
    const terminal = leadsPane ? serial + 1 : (parent?.terminal ?? 0);
    const process = { serial, pid, parent, kind, leadsPane, terminal, isAlive: true, listeners: new Set(), had: [] };
    process.wasBelowLaunched = Boolean(parent?.wasLaunched || parent?.wasBelowLaunched);
    this.table.push(process);
    this.#byPid.set(pid, process);
    return process;
  }

  exit(process) {
    process.isAlive = false;
    this.#byPid.delete(process.pid);
    let heir = process.parent;
    while (heir && !heir.isSubreaper) heir = heir.parent;
    for (const child of this.#childrenOf(process)) {
      child.parent = heir;
      if (heir?.wasLaunched) this.#markBelowLaunched(child);
    }
    for (const listener of [...process.listeners]) listener();
  }

  #childrenOf(process) {
    return this.table.filter(({ parent }) => parent === process);
  }

  /** An orphan that a launched subreaper inherits joins its tree, down to any shared host. */
  #markBelowLaunched(process) {
    if (process.kind === 'host') return;
    process.wasBelowLaunched = true;
    for (const child of this.#childrenOf(process)) this.#markBelowLaunched(child);
  }

  /** The daemon under test asks after itself by its real pid. */
  #find(pid) {
    return pid === process.pid ? this.table[0] : this.#byPid.get(pid);
  }

  #lifeOf(process) {
    if (!process?.isAlive) return null;
    const onExit = (listener) => {
      process.listeners.add(listener);
      return () => process.listeners.delete(listener);
    };
    const signal = () => {
      if (process.isAlive) this.signalled.add(process);
      if (this.obeysSignals) queueMicrotask(() => process.isAlive && this.exit(process));
    };
    return {
      pid: process.pid,
      incarnation: `life ${process.serial}`,
      hasExited: () => !process.isAlive,
      onExit,
      exit: () => null,
      signal,
      close() {},
    };
  }

  peer(serial) {
    return { pid: this.table[serial].pid, uid: process.geteuid(), life: this.#lifeOf(this.table[serial]) };
  }

  open(pid) {
    return this.#lifeOf(this.#find(pid));
  }

  state(pid) {
    const found = this.#find(pid);
    if (!found) return null;
    const { kind, leadsPane, terminal } = found;
    const place = { group: pid, foregroundGroup: pid, session: leadsPane || found.wasLaunched ? pid : 0, terminal };
    return { pid, parent: this.parentOf(pid), name: kind, argv: ARGV[kind], ...place };
  }

  parentOf(pid) {
    return this.#find(pid)?.parent?.pid ?? 0;
  }

  processes() {
    return this.living.map(({ pid, serial }) => ({ ...this.state(pid), startedAt: serial }));
  }

  clock() {
    return this.table.length - 1;
  }

  exitProbe(lives) {
    return () => lives.some((life) => life.hasExited());
  }

  details() {
    return { uid: process.geteuid(), executable: null, cwd: '/' };
  }

  environment() {
    return {};
  }

  limits() {
    return null;
  }

  listeningSockets() {
    return [];
  }

  terminalName(device) {
    return `pts/${device}`;
  }
}
