// The files of a project from which coding agents take settings, hooks, servers, variables and instructions.

import { matcherFor } from './patterns.ts';

const FOLDERS = ['.agents', '.claude', '.codex', '.gemini', '.opencode', '.pi'];
const FILES = ['.env', '.mcp.json', 'opencode.json*', 'agents.md', 'agents.*.md', 'claude.md', 'claude.*.md', 'gemini.md'];

const matches = matcherFor([...FOLDERS, ...FILES]);

/** Ignores case, because macOS file systems do. */
export function isAgentFile(path: string): boolean {
  return matches(path.toLowerCase());
}
