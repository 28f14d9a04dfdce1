// Matches paths, from the top of the repository, against patterns in gitignore syntax.
import ignore from 'ignore';

/** In gitignore syntax `./src/` matches nothing, which would silently protect nothing. */
function asMeant(pattern: string): string {
  // A blank after a backslash is part of the name. `trim` also drops a BOM.
  const trimmed = pattern.trim() + (/(?<!\\)(\\\\)*\\ \s*$/.test(pattern) ? ' ' : '');
  return trimmed.replace(/^(!?)\.\/*$/, '$1*').replace(/^(!?)(\.\/+)+/, '$1/');
}

/** An accent matches in both of its Unicode forms, because a Mac's file names have the one and its keyboard the other. */
export function matcherFor(patterns: readonly string[]): (path: string) => boolean {
  const rules = ignore({ ignoreCase: false, allowRelativePaths: true }).add(patterns.map((each) => asMeant(each).normalize()));
  return (path) => rules.ignores(path.normalize());
}
