import { commandIn } from '../../profiles/tool-input.ts';

/** Whether a tool call would report. The shell's parser is loaded only for a command that names saidso. */
export async function isReport(tool: unknown, input: unknown): Promise<boolean> {
  if (typeof tool === 'string' && tool.includes('saidso') && tool.endsWith('worker_done')) return true;
  const command = commandIn(input);
  return command !== undefined && String(command).includes('saidso') && (await import('./shell.ts')).shellReports(command);
}
