import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** The versions that docs/agents.md reports on. Two versions of an agent share a command's name, so each set has a folder. */
const PACKAGES = {
  current: {
    '@anthropic-ai/claude-code': '2.1.358',
    '@openai/codex': '0.177.3',
    '@google/gemini-cli': '0.72.0',
    '@opencode/cli': '2.2.5',
    '@earendil-works/pi-coding-agent': '1.10.0',
  },
  earlier: { 'opencode-ai': '1.19.5', '@earendil-works/pi-coding-agent': '0.74.2' },
};

function installSet(folder, dependencies) {
  if (!existsSync(join(folder, 'node_modules'))) {
    // These install scripts put a native binary into place.
    const allowScripts = { '@anthropic-ai/claude-code': true, 'opencode-ai': true, '@opencode/cli': true };
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'package.json'), JSON.stringify({ dependencies, allowScripts }));
    const args = ['install', '--prefix', folder, '--no-audit', '--no-fund', '--loglevel', 'error'];
    execFileSync('npm', args, { cwd: folder, stdio: ['ignore', 2, 2] });
  }
  for (const name of Object.keys(dependencies))
    console.error(name, JSON.parse(readFileSync(join(folder, 'node_modules', name, 'package.json'), 'utf8')).version);
  return join(folder, 'node_modules/.bin');
}

/** Into a scratch folder, unless SAIDSO_AGENTS names one to keep them in. SAIDSO_AGENTS=latest takes the newest versions. */
export function installAgents(sets = Object.keys(PACKAGES)) {
  const wanted = process.env.SAIDSO_AGENTS;
  const isScratch = !wanted || wanted === 'latest';
  const folder = isScratch ? mkdtempSync(join(tmpdir(), 'saidso-agents-')) : wanted;
  const newest = Object.fromEntries(Object.keys(PACKAGES.current).map((name) => [name, 'latest']));
  const versions = { ...PACKAGES, ...(wanted === 'latest' && { current: newest }) };
  return {
    bins: Object.fromEntries(sets.map((set) => [set, installSet(join(folder, set), versions[set])])),
    remove: () => isScratch && rmSync(folder, { recursive: true, force: true }),
  };
}

export default function install(project) {
  const { bins, remove } = installAgents();
  project.provide('agentBins', bins);
  return remove;
}
