// Lists the simple commands of a shell script, each with the folder that it runs in.
import { posix } from 'node:path';
import { forEachChild, parse, type SyntaxNode } from 'unbash';

export interface SimpleCommand {
  words: string[];
  /** Relative to the top of the repository, which is `.`. Shell variables are not expanded. */
  folder: string;
}

const OWN_FOLDER = /^\$\(dirname (-- )?"?\$\{?(0|BASH_SOURCE(\[0\])?)\}?"?\)|^\$\{0%\/\*\}/;
const TOP_FOLDER = /^\$\(git rev-parse --show-toplevel\)/;
const CURRENT_FOLDER = /^\$(PWD\b|\{PWD\}|\(pwd\))/;

export function locate(folder: string, path: string): string {
  return posix.join(posix.isAbsolute(path) ? '/' : folder, path, '.');
}

function isSubshell(node: SyntaxNode): boolean {
  return node.type === 'Subshell' || node.type === 'CommandExpansion' || (node.type === 'Pipeline' && node.commands.length > 1);
}

/** `start` is the working directory, and `scriptFolder` is the folder of the script's file. */
export function commandsIn(script: string, start: string, scriptFolder: string = start): SimpleCommand[] {
  const commands: SimpleCommand[] = [];
  let [folder, previous] = [start, start];
  const relativePathTo = (target: string) => (): string => posix.relative(folder, target) || '.';
  const expand = (word: string): string =>
    word.replace(OWN_FOLDER, relativePathTo(scriptFolder)).replace(TOP_FOLDER, relativePathTo('.')).replace(CURRENT_FOLDER, '.');

  function visit(node: SyntaxNode): void {
    const outer = folder;
    forEachChild(node, visit);
    if (isSubshell(node)) folder = outer;
    if (node.type !== 'Command') return;
    const words = [node.name, ...node.args].flatMap((word) => (word?.type === 'Word' ? expand(word.value) : []));
    const last = words.at(-1) ?? '';
    if (last === 'popd' || (words[0] === 'cd' && last === '-')) [folder, previous] = [previous, folder];
    else if (words[0] === 'cd' || words[0] === 'pushd') [folder, previous] = [locate(folder, last), folder];
    else commands.push({ words, folder });
  }

  visit(parse(script.replaceAll('\r\n', '\n')));
  return commands;
}
