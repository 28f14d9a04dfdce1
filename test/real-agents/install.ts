import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** The versions that docs/agents.md reports on. SAIDSO_AGENTS=latest tries the newest instead. */
const PACKAGES = {
  '@anthropic-ai/claude-code': '2.1.358',
  '@openai/codex': '0.177.3',
  '@google/gemini-cli': '0.72.0',
  'opencode-ai': '1.19.5',
  '@earendil-works/pi-coding-agent': '0.74.2',
};

/** Installs the agents into a scratch folder, unless SAIDSO_AGENTS names a folder whose node_modules has them. */
export default function install(project) {
  const wanted = process.env.SAIDSO_AGENTS;
  const isScratch = !wanted || wanted === 'latest';
  const folder = isScratch ? mkdtempSync(join(tmpdir(), 'saidso-agents-')) : wanted;
  if (isScratch) {
    const dependencies = Object.fromEntries(Object.entries(PACKAGES).map(([name, version]) => [name, wanted ?? version]));
    // These install scripts put a native binary into place.
    writeFileSync(
      join(folder, 'package.json'),
      JSON.stringify({ dependencies, allowScripts: { '@anthropic-ai/claude-code': true, 'opencode-ai': true } }),
    );
    execFileSync('npm', ['install', '--prefix', folder, '--no-audit', '--no-fund'], { cwd: folder, stdio: 'inherit' });
  }
  for (const name of Object.keys(PACKAGES)) {
    console.log(name, JSON.parse(readFileSync(join(folder, 'node_modules', name, 'package.json'), 'utf8')).version);
  }
  project.provide('agentsBin', join(folder, 'node_modules/.bin'));
  return () => isScratch && rmSync(folder, { recursive: true, force: true });
}
