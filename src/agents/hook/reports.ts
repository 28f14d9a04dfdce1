// Tells whether a tool call would report. It catches a mistake, and is no match for a subagent that hides one.
const HEREDOC = /<<-?\s*['"]?(\w+)/;
const QUOTED = /\\.|'([^']*)'|"((?:\\.|[^"\\])*)"/gs;
const TOKEN = /(?:'[^']*'|"(?:\\.|[^"\\])*"|\\[\s\S]|[^\s;&|()`'"\\])+|[;&|()`\n]/g;
const SEPARATOR = /^[;&|()`\n]$/;
const PREFIX =
  /^(\w+=.*|-.*|\d+[smh]?|[{!]|if|then|else|do|while|until|env|exec|command|time|timeout|nohup|nice|node|npm|npx|pnpm|yarn|bunx)$/s;

function withoutHeredocs(script: string): string {
  let end: string | undefined;
  const isCommand = (line: string): boolean => {
    const isInside = end !== undefined;
    if (!isInside) end = HEREDOC.exec(line)?.[1];
    else if (line.trim() === end) end = undefined;
    return !isInside;
  };
  return script.split('\n').filter(isCommand).join('\n');
}

function simpleCommands(script: string): string[][] {
  const commands: string[][] = [[]];
  for (const [token] of withoutHeredocs(script).replaceAll('\\\n', '').matchAll(TOKEN)) {
    if (SEPARATOR.test(token)) commands.push([]);
    else commands.at(-1)?.push(token.replace(QUOTED, (escaped, single, double) => single ?? double ?? escaped));
  }
  return commands;
}

function reports(words: string[]): boolean {
  const at = words.findIndex((word) => !PREFIX.test(word.replace(/^\/\S*\//, '')));
  const [path = '', ...args] = at === -1 ? [] : words.slice(at);
  const program = path.slice(path.lastIndexOf('/') + 1);
  if (/^(ba|da|z)?sh$/.test(program)) return simpleCommands(args.find((arg) => !arg.startsWith('-')) ?? '').some(reports);
  if (!/^saidso(\.cjs|@.*)?$/.test(program) || args.includes('--help')) return false;
  const verb = args.find((arg, place) => !arg.startsWith('-') && arg !== 'orchestration' && args[place - 1] !== '--home');
  return verb === 'done' || (verb === 'send' && args.some((arg) => /^(--type=)?worker[_-]done$/i.test(arg)));
}

export function isReport(tool: unknown, input: unknown): boolean {
  if (typeof tool === 'string' && tool.includes('saidso') && tool.endsWith('worker_done')) return true;
  const { command, cmd } = (input ?? {}) as { command?: unknown; cmd?: unknown };
  const given = command ?? cmd;
  if (Array.isArray(given)) return reports(given.map(String));
  return typeof given === 'string' && given.includes('saidso') && simpleCommands(given).some(reports);
}
