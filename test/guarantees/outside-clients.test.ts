import { execFileSync, spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { openrpcDocument } from '@open-rpc/meta-schema';
import Ajv from 'ajv';
import { expect } from 'vitest';
import { METHODS } from '../../protocol/methods.ts';
import { ROOT, test } from '../support/world.ts';
import { coordinate, request } from './support/wire.ts';

const SUMMARY = 'naïve 完成 🎉';

test('outside-clients-work: stock vscode-jsonrpc reports, is refused and cancels', async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const script = `
    const rpc = require('vscode-jsonrpc/node');
    const socket = require('node:net').connect(process.argv[1]);
    const connection = rpc.createMessageConnection(new rpc.SocketMessageReader(socket), new rpc.SocketMessageWriter(socket));
    connection.listen();
    (async () => {
      const source = new rpc.CancellationTokenSource();
      const asking = connection.sendRequest('ask', { question: 'which?' }, source.token).catch((error) => error.code);
      const fenced = await connection.sendRequest('wait').catch((error) => error.data.code);
      source.cancel();
      const cancelled = await asking;
      await connection.sendRequest('worker_done', { outcome: 'succeeded', summary: process.argv[2] });
      console.log(fenced, String(cancelled));
      socket.end();
    })();`;
  const { stdout, stderr } = await api.run([process.execPath, '-e', script, world.socket, SUMMARY], { cwd: ROOT });
  expect(stdout + stderr).toBe('consumer_fenced -32800\n');
  expect(await coordinator.dispatchOf(api)).toMatchObject({ state: 'succeeded', report: { summary: SUMMARY } });
});

test('outside-clients-work: python3-pylsp-jsonrpc reports and is refused', async ({ world }) => {
  const python = '/usr/bin/python3';
  const hasLibrary = spawnSync(python, ['-c', 'import pylsp_jsonrpc']).status === 0;
  if (!hasLibrary) world.need('python3-pylsp-jsonrpc', 'sudo apt-get install python3-pylsp-jsonrpc');
  const [coordinator, api] = await world.team('api');
  const { stdout, stderr } = await api.run([python, join(import.meta.dirname, 'support/report.py'), world.socket, SUMMARY]);
  expect(stdout + stderr).toBe('consumer_fenced\nsucceeded\n');
  expect((await coordinator.dispatchOf(api)).report.summary).toBe(SUMMARY);
});

test('outside-clients-work: a line through socat', async ({ world }) => {
  const socat = [world.need('socat', 'sudo apt-get install socat'), '-t', '60', '-', `UNIX-CONNECT:${world.socket}`];
  const [, api] = await world.team('api');
  const input = `${request(1, 'worker_done', { outcome: 'failed', summary: SUMMARY, dispatch: api.dispatch })}\r\n`;
  expect(JSON.parse(execFileSync(socat[0], socat.slice(1), { input })).error.data.code).toBe('caller_unverified');
  expect(JSON.parse((await api.run(socat, { input })).stdout).result.dispatch.state).toBe('failed');
});

test("describes-itself: rpc.discover is valid against OpenRPC's schema, and true of real results", async ({ world }) => {
  const [coordinator, api] = await world.team('api');
  const { control } = await coordinate(world);
  const { result: document } = await control.call('rpc.discover');
  // OpenRPC refers to JSON Schema draft 7 by an address of its own; Ajv has that draft built in.
  const ownCopy = JSON.stringify(openrpcDocument)
    .replace(/https:\/\/meta\.json-schema\.tools\/#[^"]*/g, 'http://json-schema.org/draft-07/schema#/properties/$ref')
    .replace(/https:\/\/meta\.json-schema\.tools\/?/g, 'http://json-schema.org/draft-07/schema#');
  const ajv = new Ajv({ strict: false, validateFormats: false });
  const isOpenRpc = ajv.compile(JSON.parse(ownCopy));
  expect(isOpenRpc(document), ajv.errorsText(isOpenRpc.errors)).toBe(true);
  expect(isOpenRpc({ ...document, methods: [{ ...document.methods[0], params: [{ name: 'a', schema: { type: 7 } }] }] })).toBe(
    false,
  );
  expect(document.methods.map(({ name }) => name)).toEqual(Object.keys(METHODS));

  const calls = [
    [api, 'brief'],
    [api, 'heartbeat'],
    [api, 'decision_gate', { question: 'which?' }],
    [api, 'worker_done', { outcome: 'succeeded' }],
    [api, 'whoami'],
    [coordinator, 'status'],
    [coordinator, 'wait'],
    [coordinator, 'log'],
  ];
  for (const [caller, method, params] of calls) {
    const { schema } = document.methods.find(({ name }) => name === method).result;
    const isResult = ajv.compile({ allOf: [schema], components: document.components });
    expect(isResult(await caller.call(method, params)), `${method}: ${ajv.errorsText(isResult.errors)}`).toBe(true);
    expect(isResult({})).toBe(false);
  }
});
