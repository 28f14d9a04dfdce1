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
export const filledText = text.refine((value) => /\S/.test(value), 'is empty');
export const label = stringOf(LIMITS.labelBytes);
export const labels = z.array(label).max(LIMITS.listItems);

/** What the kernel takes as an argument, a variable or a path. */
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
/** A name that was given, or that of its reviewer. */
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
export const timeLimitMs = durationMs.min(1, 'is no time at all');
export const tokenLimit = count.min(1, 'is no tokens at all');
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
    task: filledText.optional().describe('What the reviewer is to look for, beyond the usual'),
    rounds: count
      .min(1, 'has no rounds at all')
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
  .refine((value) => !/[\0\n]/.test(value), 'holds a line end or a NUL character; give each pattern apart')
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
  .describe('The same id and content replays the first result, to the same party only');
export const runReference = reference.optional().describe("A run's id or name; the default is the caller's newest");
export const short = z.boolean().optional().describe('Give only the start of each long text or list');
export const warning = z.string().optional();

/** What every coordinator's change takes. */
export const changeInRun = { run: runReference, requestId };
/** What every message of a worker takes. */
export const target = {
  from: reference.optional().describe("The worker's name. It can narrow the call, and never grants"),
  dispatch: reference.optional().describe("The dispatch's id. It can narrow the call, and never grants"),
  requestId,
};
export const transient = z
  .boolean()
  .optional()
  .describe('The caller is a short-lived command, so its own process cannot own a run');

/** What an agent's hook says of a turn that has ended. */
export const turnEnd = {
  cause: label
    .optional()
    .describe("no_report, background, interrupted, check_failed, or the agent's own name for an error, such as rate_limit"),
  lastMessage: text.optional().describe('The end of what the agent last said, or of the error'),
};

/** What an agent's hook says of a call that needs permission. */
export const toolCall = {
  tool: label.optional(),
  command: text.optional().describe('The start of its command, or of whatever else it was given'),
};
