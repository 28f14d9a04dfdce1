// Matches paths of a repository against patterns in gitignore syntax.
import ignore from 'ignore';

/** In gitignore syntax `./src/` matches nothing, which would silently protect nothing. */
function asMeant(pattern: string): string {
  // A blank after a backslash is part of the name. `trim` also drops a BOM.
  const trimmed = pattern.trim() + (/(?<!\\)(\\\\)*\\ \s*$/.test(pattern) ? ' ' : '');
  return trimmed.replace(/^(!?)\.\/*$/, '$1*').replace(/^(!?)(\.\/+)+/, '$1/');
}

/** A pattern that was typed in a subfolder may be meant from there. */
export function alsoFrom(folder: string, patterns: readonly string[]): string[] {
  const prefix = `/${literal(folder)}/`;
  return patterns.flatMap((pattern) => {
    const [, negation, path] = /^(!?)(?:\.\/+)*([^/].*)$/s.exec(pattern.trimStart()) ?? [];
    return folder && path && /\/[^\s]/.test(pattern) ? [pattern, negation + prefix + path] : pattern;
  });
}

export function literal(path: string): string {
  return path.replace(/[\\*?[]/g, '\\$&');
}

/** An accent matches in both of its Unicode forms, because a Mac's file names have the one and its keyboard the other. */
export function matcherFor(patterns: readonly string[]): (path: string) => boolean {
  const rules = ignore({ ignoreCase: false, allowRelativePaths: true }).add(patterns.map((each) => asMeant(each).normalize()));
  return (path) => rules.ignores(path.normalize());
}
