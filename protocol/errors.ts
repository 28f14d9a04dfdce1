import { type Action, type Advice, actionsIn, adviceText } from './commands.ts';

/** Each error code, with its JSON-RPC number and the command line's exit status. */
export const ERRORS = {
  consumer_fenced: { rpc: 1001, exit: 3, when: 'You spoke for another worker, or for a run that you are not in' },
  worker_identity_changed: { rpc: 1002, exit: 3, when: "You are in the worker's pane, but do not descend from its process" },
  caller_unverified: { rpc: 1003, exit: 3, when: 'Your process descends from no worker or coordinator' },
  dispatch_mismatch: { rpc: 1004, exit: 3, when: 'The report is for another task, or does not say which of several' },
  dispatch_inactive: { rpc: 1005, exit: 3, when: 'The attempt has ended, or is being stopped' },
  conflict: { rpc: 1006, exit: 3, when: 'Something is taken, busy or in the way, such as a name or a clash' },
  check_failed: { rpc: 1007, exit: 3, when: 'The check failed, or the change cannot be taken as it is' },

  not_found: { rpc: 1101, exit: 1, when: 'No such task, worker, run, link or file' },
  limit_exceeded: { rpc: 1102, exit: 1, when: 'A limit was exceeded' },
  launch_failed: { rpc: 1103, exit: 1, when: 'A window could not be opened, or a set-up failed' },
  storage_failed: { rpc: 1104, exit: 1, when: 'The disk is full or read-only. Nothing was stored' },
  link_down: { rpc: 1105, exit: 1, when: 'The other host cannot be reached' },
  denied: { rpc: 1106, exit: 1, when: "A sandbox blocks the socket, or the home is another user's" },
  daemon_unavailable: { rpc: 1107, exit: 1, when: 'The daemon did not start, or does not answer' },
  home_unusable: { rpc: 1108, exit: 1, when: 'The home is damaged, hidden, open to others or from another machine' },
  unsupported_system: { rpc: 1109, exit: 1, when: 'A native module cannot load, or the kernel cannot identify callers' },
  version_mismatch: { rpc: 1110, exit: 1, when: 'The daemon, the database or the other host is of another release' },
  usage: { rpc: 1111, exit: 2, when: 'A verb, flag or value is wrong' },
  git_failed: { rpc: 1112, exit: 1, when: 'git is missing, too old or failed' },

  parse_error: { rpc: -32700, exit: 1, when: 'The frame or its JSON is broken' },
  invalid_request: { rpc: -32600, exit: 1, when: 'The JSON is not a JSON-RPC request' },
  method_not_found: { rpc: -32601, exit: 1, when: 'No such method' },
  invalid_params: { rpc: -32602, exit: 1, when: "A value, a plan or a report's data is wrong" },
  internal: { rpc: -32603, exit: 1, when: 'A bug in saidso. Please report it' },
  cancelled: { rpc: -32800, exit: 1, when: 'The caller cancelled a wait' },
} as const;

export type ErrorCode = keyof typeof ERRORS;

export interface ErrorData {
  code: ErrorCode;
  message: string;
  /** What to do or run next. */
  next: string;
  /** The facts behind the message, such as `paths`. */
  details?: Record<string, unknown> | undefined;
  /** The commands in `next` that can be run as they stand. */
  actions?: Action[] | undefined;
}

const BRAND = Symbol.for('saidso.error');

export class SaidsoError extends Error {
  override readonly name = 'SaidsoError';
  readonly code: ErrorCode;
  readonly next: string;
  readonly details: ErrorData['details'];
  readonly actions: ErrorData['actions'];
  readonly #advice: Advice;

  /** Pass `actions` only when `advice` is already plain text, as for an error that came over the wire. */
  constructor(code: ErrorCode, message: string, advice: Advice, details?: ErrorData['details'], actions = actionsIn(advice)) {
    super(message);
    this.code = code;
    this.next = adviceText(advice);
    this.details = details;
    this.actions = actions.length > 0 ? actions : undefined;
    this.#advice = advice;
    Object.defineProperty(this, BRAND, { value: true });
  }

  /** Each bundle holds its own copy of this class, and errors cross between them. */
  static override [Symbol.hasInstance](value: unknown): value is SaidsoError {
    return typeof value === 'object' && value !== null && BRAND in value;
  }

  /** A code from a newer release keeps its name. */
  static from({ code, message, next, details, actions }: Omit<ErrorData, 'code'> & { code: string }): SaidsoError {
    return new SaidsoError(code as ErrorCode, message, next, details, actions);
  }

  /** The same error with a longer message, and perhaps more facts. */
  reworded(message: string, details?: ErrorData['details']): SaidsoError {
    return new SaidsoError(
      this.code,
      message,
      this.#advice,
      details ? { ...this.details, ...details } : this.details,
      this.actions,
    );
  }

  /** The same error, with commands that name this home. */
  forHome(home: string | undefined): SaidsoError {
    if (home === undefined || typeof this.#advice === 'string') return this;
    return new SaidsoError(this.code, this.message, adviceText(this.#advice, home), this.details, actionsIn(this.#advice, home));
  }

  get exitStatus(): number {
    return ERRORS[this.code]?.exit ?? 1;
  }

  get isRefusal(): boolean {
    return this.exitStatus === 3;
  }

  toJSON(): ErrorData {
    const { code, message, next, details, actions } = this;
    return { code, message, next, ...(details && { details }), ...(actions && { actions }) };
  }

  toRpc(): { code: number; message: string; data: Omit<ErrorData, 'message'> } {
    const { message, ...data } = this.toJSON();
    return { code: (ERRORS[this.code] ?? ERRORS.internal).rpc, message, data };
  }
}

/** The code of a system or SQLite error, such as ENOENT. */
export function systemCode(error: unknown): string {
  return String((error as { code?: unknown } | null)?.code ?? '');
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
