/** The shell command in a tool's input: a script, or a program and its arguments. */
export function commandIn(input: unknown): string | string[] | undefined {
  const { command, cmd } = (input ?? {}) as { command?: unknown; cmd?: unknown };
  const given = command ?? cmd;
  return Array.isArray(given) ? given.map(String) : typeof given === 'string' ? given : undefined;
}

/** Summarises a tool's input for a person: its command, or else its file, pattern or URL, or else the whole input. */
export function describeInput(input: unknown): string | undefined {
  const { file_path: snakePath, filePath, path, url, pattern } = (input ?? {}) as Record<string, unknown>;
  const main = [[commandIn(input) ?? []].flat().join(' '), snakePath, filePath, pattern, path, url].find(
    (each) => each && typeof each === 'string',
  );
  return (main as string | undefined) ?? JSON.stringify(input);
}
