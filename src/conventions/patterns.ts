// Matches paths of a repository against patterns in gitignore syntax.
import ignore from 'ignore';

/** Rewrites a leading `./`, because in gitignore syntax `./src/` matches nothing and would silently protect nothing. */
function normalizePattern(pattern: string): string {
  // A blank after a backslash is part of the name. `trim` also drops a BOM.
  const trimmed = pattern.trim() + (/(?<!\\)(\\\\)*\\ \s*$/.test(pattern) ? ' ' : '');
  return trimmed.replace(/^(!?)\.\/*$/, '$1*').replace(/^(!?)(\.\/+)+/, '$1/');
}

/**
 * Adds a copy of each pattern that is relative to `folder`, because a pattern typed in a subfolder may be meant from there. A
 * pattern that starts with a slash is only ever from the top.
 */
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

/** Accents match in both Unicode normal forms, because macOS file names are decomposed and typed text is not. */
export function matcherFor(patterns: readonly string[]): (path: string) => boolean {
  const rules = ignore({ ignoreCase: false, allowRelativePaths: true }).add(
    patterns.map((each) => normalizePattern(each).normalize()),
  );
  return (path) => rules.ignores(path.normalize());
}
