import * as z from 'zod';
import { AGENTS } from './agents.ts';
import { DEFAULTS, LIMITS, LONGEST_TIMER_MS } from './limits.ts';
import { reviewerNameOf } from './states.ts';

function stringOf(maxBytes: number): z.ZodString {
  return z
    .string()
    .refine((value) => value.length * 3 <= maxBytes || Buffer.byteLength(value) <= maxBytes, `is longer than ${maxBytes} bytes`)
    .refine((value) => value.isWellFormed(), 'holds half of a surrogate pair, so it is not Unicode text');
}

export const text = stringOf(LIMITS.textBytes);
export const nonBlankText = text.refine((value) => /\S/.test(value), 'is empty');
export const label = stringOf(LIMITS.labelBytes);
export const labels = z.array(label).max(LIMITS.listItems);

/** Text that the kernel accepts as an argument, a variable or a path. */
export const word = text.refine((value) => !value.includes('\0'), 'holds a NUL character');
export const command = z.array(word).min(1);
export const environment = z.record(word, word);

function nameOf(maxCharacters: number): z.ZodString {
  return label
    .trim()
    .min(1, 'is empty')
    .max(maxCharacters, `is longer than ${maxCharacters} characters`)
    .refine((value) => !value.startsWith('-'), 'starts with a dash')
    .refine((value) => !/[\s\p{Cc}/]/u.test(value), 'holds a space, a slash or a control character');
}

export const name = nameOf(LIMITS.nameCharacters);
/** Leaves room for the suffix of a reviewer's name. */
export const workerName = nameOf(LIMITS.nameCharacters + reviewerNameOf('').length);

/** An id, a prefix or a name, as someone typed it. */
export const reference = label.trim();
export const id = z.string().regex(/^[0-9A-Z]{26}$/);
export const pid = z
  .int()
  .min(1)
  .max(2 ** 31 - 1);
export const count = z.int().min(0);
export const durationMs = z.int().min(0).max(LONGEST_TIMER_MS, 'is longer than 24 days');
export const timeLimitMs = durationMs.min(1, 'must be more than zero');
export const tokenLimit = count.min(1, 'must be more than zero');
export const isOn = z.boolean();
export const agentName = z.enum(AGENTS);
export const modelName = label
  .trim()
  .min(1, 'is empty')
  .refine((value) => !/^-|\p{Cc}/u.test(value), 'starts with a dash, or holds a control character');
export const jsonSchema = z.union([z.looseObject({}), z.boolean()], 'A JSON Schema is an object, true or false');

export const reviewer = z
  .strictObject({
    agent: agentName.optional(),
    command: command.optional().describe('A program and its arguments, in place of an agent'),
    args: z.array(word).optional().describe('Further arguments for the agent'),
    model: modelName.optional(),
    task: nonBlankText.optional().describe('Extra instructions for the reviewer'),
    rounds: count
      .min(1, 'needs rounds of at least 1')
      .max(LIMITS.reviewRounds, `has more than ${LIMITS.reviewRounds} rounds`)
      .optional()
      .describe(`After this many reviews without approval the work is held (default: ${DEFAULTS.reviewRounds})`),
  })
  .refine(({ agent, command }) => (agent === undefined) !== (command === undefined), 'takes an agent or a command, and not both')
  .refine(({ agent, args, model }) => agent !== undefined || (args ?? model) === undefined, 'has args or a model, and no agent');
export const review = agentName.or(reviewer);

export const shellLine = word
  .refine((value) => /\S/.test(value), 'is empty')
  .refine((value) => Buffer.byteLength(value) <= LIMITS.shellLineBytes, `is longer than ${LIMITS.shellLineBytes} bytes`);

/** git's rules for the name of a branch. */
export const branchName = word
  .pipe(label.trim().min(1, 'is empty'))
  .refine(
    (value) => !/^[-/]|^(@|HEAD)$|^refs\/|[\s\p{Cc}~^:?*[\\]|\.\.|@\{|\/\/|(^|\/)\.|\.lock(\/|$)|[./]$/u.test(value),
    'is not a name that a git branch can have, such as night or agents/night',
  );

const pattern = label
  .trim()
  .min(1, 'is empty')
  .refine((value) => !/[\0\n]/.test(value), 'holds a line end or a NUL character; give each pattern separately')
  .refine((value) => !value.split('/').includes('..'), 'leads out of the repository');
export const patterns = z.array(pattern).max(LIMITS.patterns);
export const innerPaths = z
  .array(pattern.refine((value) => !/^[/~]|^\.\/*$/.test(value), 'is not a relative path to a folder inside the repository'))
  .max(LIMITS.patterns);

export const variables = z
  .record(word, word)
  .refine((value) => Object.keys(value).every((key) => /^[^=\s]+$/.test(key)), 'has a name that is empty, or holds = or a space')
  .refine((value) => Object.keys(value).length <= LIMITS.variables, `has more than ${LIMITS.variables} variables`)
  .refine(
    (value) => Buffer.byteLength(JSON.stringify(value)) <= LIMITS.shellLineBytes,
    `is longer than ${LIMITS.shellLineBytes} bytes`,
  );

export const time = z.string().describe('ISO 8601, by the clock of the daemon that answers');

export const requestId = z
  .string()
  .min(1)
  .max(200)
  .optional()
  .describe(
    'Makes the call safe to repeat: the same caller, id and params get the first result again, and other params are a `conflict`. `timeoutMs` and `hint` may differ. A refusal is not replayed',
  );
export const runReference = reference.optional().describe("A run's id or name; the default is the caller's newest");
export const short = z
  .boolean()
  .optional()
  .describe('Return only the start of each long text or list, and mark such a dispatch `abridged`');
export const warning = z.string().optional();

/** The params of every method by which a coordinator changes a run. */
export const runChangeParams = { run: runReference, requestId };
/** The params of every message from a worker. */
export const target = {
  from: reference.optional().describe("The caller's worker name. The call is refused if the caller is not that worker"),
  dispatch: reference
    .optional()
    .describe("The id of the caller's dispatch. The call is refused if the dispatch is another worker's"),
  requestId,
};
export const transient = z
  .boolean()
  .optional()
  .describe('The caller is a short-lived command, so an ancestor of its process is to own the run');

/** What an agent's hook reports about a turn that has ended. */
export const turnEnd = {
  cause: label
    .optional()
    .describe(
      "Why the turn ended: `no_report` (the model stopped), `background` (it stopped with a command still running), `interrupted`, `check_failed` (the check failed after the turn), or the agent's name for an error, such as `rate_limit`",
    ),
  lastMessage: text.optional().describe("The end of the agent's last message, or of the error"),
};

/** What an agent's hook reports about a tool call that needs permission. */
export const toolCall = {
  tool: label.optional(),
  command: text.optional().describe("The start of the tool's command, or of its other input"),
};
