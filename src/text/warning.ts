/** Appends `warning` to the result's own, on a new line. */
export function withWarning<T extends object>(result: T, warning: string | undefined): T {
  if (warning === undefined) return result;
  return { ...result, warning: [(result as { warning?: string }).warning, warning].filter(Boolean).join('\n') };
}
