// Shortens local paths in text that will be published. They would reveal the user's name, and mean nothing to a reader.

import { basename, dirname } from 'node:path';
import type { Worktree } from '../../../protocol/proof.ts';
import { realPathOf, userHome } from '../../home/paths.ts';
import type { Context } from '../context.ts';

function escapeRegExp(text: string): string {
  return text.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&');
}

/** A checkout, the user's or saidso's, becomes `.`. Then saidso's home becomes `$SAIDSO_HOME`, and the user's becomes `~`. */
export function pathShortener({ home }: Context, worktrees: Worktree[]): (text: string) => string {
  const spellings = (path: string): string[] => [path, realPathOf(path) ?? path];
  const anyOf = (paths: string[]): string => {
    const longestFirst = [...new Set(paths)].filter((path) => !['', '/'].includes(path)).sort((a, b) => b.length - a.length);
    return `(?:${longestFirst.map(escapeRegExp).join('|') || '(?!)'})`;
  };
  const rule = (pattern: string, short: string) => ({
    short,
    path: new RegExp(`(?:(?<![\\w.~-])|(?<=(?:^|\\s)-[A-Z]))${pattern}(?!\\.?[\\w-])`, 'g'),
  });
  const checkouts = worktrees.flatMap(({ checkout }) => checkout ?? []);
  // A worktree is at worktrees/NAME-ID. A clean checkout is at checkouts/ID/open/FOLDER, named after the user's checkout.
  const folders = anyOf(worktrees.map(({ path }) => dirname(dirname(path))));
  const cleanCheckout = `checkouts/\\w+/open/${anyOf(checkouts.map((path) => basename(path)))}`;
  const rules = [
    rule(`${folders}/(?:worktrees/[^/\\s]+-\\w{8}|${cleanCheckout})`, '.'),
    rule(anyOf(checkouts), '.'),
    rule(anyOf(spellings(home.directory)), '$SAIDSO_HOME'),
    rule(anyOf(spellings(userHome().replace(/\/+$/, ''))), '~'),
  ];
  return (text) => (text.includes('/') ? rules.reduce((rest, { path, short }) => rest.replace(path, () => short), text) : text);
}
