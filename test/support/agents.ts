import { chmodSync, mkdirSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'vitest';
import { quote } from '../../protocol/commands.ts';
import { ROOT } from './world.ts';

export function eventText(name, fields = {}) {
  return JSON.stringify({ session_id: 'session-1', cwd: '/', hook_event_name: name, ...fields });
}

/** Runs a hook as agents do, through a shell. Returns its answer, or undefined if it printed nothing. */
export async function hook(player, name, fields = {}, agent = 'claude', verb = 'hook') {
  const { status, stdout, stderr } = await player.run(['sh', '-c', `saidso ${verb} ${agent} || exit`], {
    input: eventText(name, fields),
  });
  expect({ status, stderr }).toEqual({ status: 0, stderr: '' });
  return stdout === '' ? undefined : JSON.parse(stdout);
}

export async function context(...args) {
  return (await hook(...args))?.hookSpecificOutput.additionalContext;
}

export async function agentOf(coordinator, name) {
  return (await coordinator.call('status')).workers.findLast((worker) => worker.name === name).agent;
}

/** Ends a turn as an agent that ignores its reminder does. */
export async function goIdle(player) {
  await hook(player, 'Stop', { stop_hook_active: false });
  expect(await hook(player, 'Stop', { stop_hook_active: true })).toBeUndefined();
}

/** A stand-in that `parent` runs as a command, or with `ownSession: false` as a shim runs its program. */
export function child(world, parent, name, options = {}) {
  parent.run(world.standIn(name), options);
  return world.player(name);
}

/** A stand-in under `parent` whose command line reads `PROGRAM WORD…`. */
export function disguised(world, parent, name, program, first, ...rest) {
  symlinkSync(process.execPath, world.path(program));
  writeFileSync(world.path(first), `import(${JSON.stringify(join(ROOT, 'test/support/stand-in.mjs'))});`);
  parent.run([world.path(program), first, ...rest, world.path('control'), name], { cwd: world.directory });
  return world.player(name);
}

/** Puts a program on the PATH that calls in as a stand-in, under the name in PLAYER or else its own. */
export function installAgent(world, program) {
  const [node, script] = world.standIn(program).map(quote);
  writeFileSync(
    world.path(`bin/${program}`),
    `#!/bin/sh\nexec ${node} ${script} "$@" ${quote(world.path('control'))} "\${PLAYER:-${program}}"\n`,
  );
  chmodSync(world.path(`bin/${program}`), 0o755);
}

/** Installs a stand-in where the agent's npm package would have it. Only there is a script asked for its version. */
export function installPackage(world, program, npmPackage, version) {
  installAgent(world, program);
  const path = world.path(`node_modules/${npmPackage}/cli`);
  const script = readFileSync(world.path(`bin/${program}`), 'utf8');
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, script.replace('\n', `\n[ "$1" = --version ] && exec echo ${version}\n`), { mode: 0o755 });
  rmSync(world.path(`bin/${program}`));
  symlinkSync(path, world.path(`bin/${program}`));
}

/** An MCP session that the player holds, through the official client. */
export async function openMcp(player, ...flags) {
  const open = async ({ root, flags }) => {
    const load = process.getBuiltinModule('node:module').createRequire(`${root}/`);
    const { StdioClientTransport } = load('@modelcontextprotocol/sdk/client/stdio.js');
    globalThis.mcp = new (load('@modelcontextprotocol/sdk/client/index.js').Client)({
      name: globalThis.mcpName ?? 'test',
      version: '1',
    });
    // The SDK trims the environment, as Codex does.
    await globalThis.mcp.connect(
      new StdioClientTransport({ command: 'saidso', args: ['mcp', '--home', process.env.SAIDSO_HOME, ...flags] }),
    );
  };
  await player.evaluate(open, { root: ROOT, flags });
  const callTool = (request) => {
    globalThis.cancel = new AbortController();
    return globalThis.mcp.callTool(request, undefined, { signal: globalThis.cancel.signal });
  };
  return {
    tools: async () => (await player.evaluate(() => globalThis.mcp.listTools())).tools,
    cancel: () => player.evaluate(() => globalThis.cancel.abort()),
    /** The text of a tool's answer, if it has any. */
    text: async (name, args = {}, _meta = {}) =>
      (await player.evaluate(callTool, { name, arguments: args, _meta })).content[0]?.text,
    instructions: () => player.evaluate(() => globalThis.mcp.getInstructions()),
    async call(name, args = {}) {
      const { content, isError } = await player.evaluate(callTool, { name, arguments: args });
      const value = JSON.parse(content[0].text);
      expect(isError).toBe('error' in value);
      return value;
    },
  };
}
