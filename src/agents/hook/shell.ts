// Tells whether a shell command would report. It catches a subagent that reports by mistake, not one that hides it.
import { type Command, forEachChild, parse, type SyntaxNode } from 'unbash';

/** Also as `$(which saidso)`. */
const SAIDSO = /(^|[/ ])saidso(\.cjs|@[^/ ]*)?[)`]?$/;
const SHELL = /^(ba|da|k|z)?sh$/;
/** Flags whose value is a script: `bash -lc`, `flock -c`, `nix-shell --run`, `env -S`. */
const TAKES_SCRIPT = /^(-[a-z]*c|-S|--run|--command)$/;
/** Programs whose arguments are taken for data. Any other may be a wrapper, which runs its arguments. */
const TAKES_DATA =
  /^(echo|printf|[ef]?grep|rg|ag|ack|git|gh|sed|awk|cat|ls|man|:|true|which|type|cd|cp|mv|rm|mkdir|touch|diff|wc|head|tail)$/;
/** Flags whose value is a user or a folder, even if it looks like the name of such a program. */
const TAKES_NAME = /^(-[ugCD]|--(user|group|chdir|directory|project|package|prefix|dir|cwd))$/;
const MAX_DEPTH = 5;

function programOf(word: string): string {
  return word.slice(word.lastIndexOf('/') + 1);
}

function isReportVerb(args: string[]): boolean {
  if (args.includes('--help')) return false;
  const verb = args.find((arg, at) => !arg.startsWith('-') && arg !== 'orchestration' && args[at - 1] !== '--home');
  return verb === 'done' || (verb === 'send' && args.some((arg) => /^(--type=)?worker[_-]done$/i.test(arg)));
}

/** `input` is the command's here-documents and here-strings. */
function wordsReport(words: string[], input: string[], depth: number): boolean {
  const dataFrom = words.findIndex((word, at) => TAKES_DATA.test(programOf(word)) && !TAKES_NAME.test(words[at - 1] ?? ''));
  const run = words.slice(0, dataFrom === -1 ? undefined : dataFrom);
  // The first match may be a package's name, as in `npx -p saidso saidso done`.
  const indexes = run.flatMap((word, at) => (SAIDSO.test(word) ? at : [])).slice(0, 2);
  if (indexes.length > 0) return indexes.some((at) => isReportVerb(words.slice(at + 1)));
  const scripts = [
    ...words.filter((_word, at) => TAKES_SCRIPT.test(run[at - 1] ?? '')),
    ...(words[0] === 'eval' ? [words.slice(1).join(' ')] : []),
    ...(run.some((word) => SHELL.test(programOf(word))) ? [...input, ...words.slice(1)] : []),
  ];
  return scripts.some((script) => scriptReports(script, depth + 1));
}

function commandReports({ name, args, redirects }: Command, depth: number): boolean {
  const words = [name, ...args].flatMap((word) => (word?.type === 'Word' ? word.value : []));
  const input = redirects.flatMap((each) =>
    each.type === 'HereDoc' ? each.body.text : each.type === 'HereString' ? (each.target?.value ?? []) : [],
  );
  return wordsReport(words, input, depth);
}

function scriptReports(script: string, depth: number): boolean {
  if (depth > MAX_DEPTH || !script.includes('saidso')) return false;
  const nodes: SyntaxNode[] = [parse(script)];
  for (const node of nodes) {
    if (node.type === 'Command' && commandReports(node, depth)) return true;
    forEachChild(node, (child) => nodes.push(child));
  }
  return false;
}

/** `command` is a shell script, or a program with its arguments. */
export function shellReports(command: string | string[]): boolean {
  return typeof command === 'string' ? scriptReports(command, 0) : wordsReport(command, [], 0);
}
