import { expect } from 'vitest';
import { PROFILES } from '../../src/profiles/index.ts';
import { test } from '../support/world.ts';
import { launchIn, untidy } from './scene.ts';

const [ON, OFF] = [true, false].map((enabled) => ({ sandbox: { enabled } }));
const FULL_ACCESS = 'sandbox_mode = "danger-full-access"';

test.for([
  ['claude', false, {}, {}],
  ['claude', true, { '.claude/settings.json': ON }, {}],
  ['claude', true, { '.claude/settings.json': untidy('//', JSON.stringify(ON)) }, {}],
  ['claude', false, { '.claude/settings.json': untidy('//', JSON.stringify(OFF)) }, {}],
  ['claude', true, { 'shop/.claude/settings.local.json': ON }, {}],
  ['claude', true, { 'shop/.claude/settings.local.json': ON }, { origin: undefined }],
  ['claude', true, { '.claude/settings.json': ON, 'tree/.claude/settings.json': OFF }, {}],
  ['claude', true, { 'tree/mine.json': ON }, { args: ['--settings=mine.json'] }],
  ['claude', false, { '.claude/settings.json': ON }, { args: ['--settings', JSON.stringify(OFF)] }],
  ['claude', true, { '.claude/remote-settings.json': ON }, { args: ['--settings', JSON.stringify(OFF)] }],
  ['claude', false, { '.claude/settings.json': ON }, { args: ['--setting-sources', 'project,local'] }],
  ['claude', true, { '.claude/settings.json': '{' }, {}],
  ['codex', true, {}, {}],
  ['codex', false, {}, { args: ['--sandbox', 'danger-full-access'] }],
  ['codex', false, {}, { args: ['exec', '--dangerously-bypass-approvals-and-sandbox'] }],
  ['codex', false, {}, { args: ['-c', FULL_ACCESS] }],
  ['codex', false, { '.codex/config.toml': untidy('#', FULL_ACCESS) }, {}],
  ['codex', false, { '.codex/config.toml': 'default_permissions = ":danger-full-access"' }, {}],
  ['codex', true, { '.codex/config.toml': FULL_ACCESS }, { args: ['-s', 'read-only'] }],
  ['codex', true, { '.codex/config.toml': FULL_ACCESS }, { args: ['--ignore-user-config'] }],
  ['codex', true, { '.codex/config.toml': FULL_ACCESS }, { env: { CODEX_HOME: '/nowhere' } }],
  ['codex', true, { '.codex/config.toml': FULL_ACCESS, 'tree/.codex/config.toml': 'sandbox_mode = "read-only"' }, {}],
  ['codex', true, { 'tree/.codex/config.toml': FULL_ACCESS }, {}],
  ['codex', true, { '.codex/open.config.toml': FULL_ACCESS }, {}],
  ['codex', false, { '.codex/open.config.toml': FULL_ACCESS }, { args: ['-p', 'open'] }],
  ['codex', true, { '.codex/config.toml': `${FULL_ACCESS}\n[` }, {}],
  ['gemini', false, {}, {}],
  ['gemini', true, {}, { args: ['-s'] }],
  ['gemini', true, {}, { env: { GEMINI_SANDBOX: 'podman' } }],
  ['gemini', true, { 'shop/.gemini/.env': 'export GEMINI_SANDBOX="docker"\r\n' }, {}],
  ['gemini', false, { 'shop/.env': '# GEMINI_SANDBOX=docker\nGEMINI_SANDBOX=false\n' }, {}],
  ['gemini', true, { '.gemini/settings.json': untidy('//', '{"security": {"toolSandboxing": true}}') }, {}],
  ['gemini', true, { 'tree/.gemini/settings.json': { tools: { sandbox: { enabled: true } } } }, {}],
  ['gemini', true, { 'system.json': { tools: { sandbox: 'docker' } } }, {}],
  ['gemini', false, { 'system.json': { tools: { sandbox: 'docker' } } }, { args: ['--sandbox=false'] }],
  ['gemini', false, { '.gemini/settings.json': { tools: { sandbox: true } } }, { env: { GEMINI_SANDBOX: 'false' } }],
  ['gemini', true, { '.gemini/settings.json': '[' }, {}],
])('%s counts as sandboxed: %s, with %j and %j', ([agent, expected, files, more], { world }) => {
  expect(PROFILES[agent].isSandboxed(launchIn(world, files, more))).toBe(expected);
});

test("a project's sandbox counts in a subfolder of its checkout", ({ world }) => {
  const files = { 'shop/.claude/settings.json': ON, 'shop/web/a.txt': '' };
  expect(PROFILES.claude.isSandboxed(launchIn(world, files, { cwd: world.path('shop/web'), origin: undefined }))).toBe(true);
});
