/** Appends `warning` to the result's own, on a new line. */
export function withWarning<T extends object>(result: T, warning: string | undefined): T {
  if (warning === undefined) return result;
  return { ...result, warning: joinWarnings((result as { warning?: string }).warning, warning) };
}

export function joinWarnings(...warnings: (string | false | undefined)[]): string | undefined {
  return warnings.filter(Boolean).join('\n') || undefined;
}
