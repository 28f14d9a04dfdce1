import { forEachChild, parse, type SyntaxNode } from 'unbash';

const SHELL = /(^|\/)(ba|da|k|z)?sh$/;

/** A check's whole line, plus each command in it, as written. Agents approve a compound line one command at a time. */
export function commandsOf(check: string): string[] {
  const line = check.trim();
  const commands = [line];
  const nodes: SyntaxNode[] = [parse(line)];
  for (const node of nodes) {
    forEachChild(node, (child) => nodes.push(child));
    if (node.type !== 'Command' || !node.name) continue;
    const words = [...node.prefix.filter(({ type }) => type === 'Assignment'), node.name, ...node.args];
    // Add the command both with and without its redirections, because agents differ in which form they match.
    commands.push(line.slice(node.pos, node.end), words.map(({ pos, end }) => line.slice(pos, end)).join(' '));
    const [option, script] = node.args.map((arg) => (arg.type === 'Word' ? arg.value : ''));
    if (SHELL.test(node.name.value) && /^-[a-z]*c$/.test(option ?? '') && script) commands.push(...commandsOf(script));
  }
  return [...new Set(commands.map((command) => command.trim()))].filter(Boolean);
}
