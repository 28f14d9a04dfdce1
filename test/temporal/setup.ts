import { type ChildProcess, execFileSync, spawn } from 'node:child_process';
import { cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { gone, until } from '../support/processes.ts';
import { locate } from '../support/programs.ts';
import { unusedPort } from '../support/sshd.ts';

const ROOT = join(import.meta.dirname, '../..');
const INSTALL = 'micromamba create -y -p ~/.cache/saidso/temporal --override-channels -c conda-forge temporalio-cli';

function installExample(folder) {
  const filter = (path) => !['node_modules', 'package-lock.json'].includes(basename(path));
  cpSync(join(ROOT, 'docs/examples/temporal'), folder, { recursive: true, filter });
  // The example names saidso by a relative path, which leads nowhere from the copy.
  const manifest = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  delete manifest.dependencies.saidso;
  writeFileSync(join(folder, 'package.json'), JSON.stringify(manifest));
  execFileSync('npm', ['install', '--prefix', folder, '--ignore-scripts', '--no-audit', '--no-fund'], {
    cwd: folder,
    stdio: 'inherit',
  });
  symlinkSync(ROOT, join(folder, 'node_modules/saidso'));
}

async function untilServing(folder, address) {
  const { Connection } = createRequire(`${folder}/`)('@temporalio/client');
  const connection = await until('Temporal', () => Connection.connect({ address }).catch(() => null));
  await until('its namespace', () => connection.workflowService.describeNamespace({ namespace: 'default' }).catch(() => null));
  await connection.close();
}

/** Installs a copy of the example into a scratch folder, and starts Temporal's dev server on loopback. */
export default async function setup(project) {
  const temporal = locate('temporal');
  if (!temporal)
    throw new Error(`temporal is not on PATH. Install it, then add ~/.cache/saidso/temporal/bin to PATH:\n${INSTALL}`);
  const folder = mkdtempSync(join(tmpdir(), 'saidso-temporal-'));
  let server: ChildProcess | undefined;
  const cleanUp = async () => {
    if (server?.kill('SIGKILL')) await gone(server.pid);
    rmSync(folder, { recursive: true, force: true });
  };
  try {
    installExample(folder);
    const port = await unusedPort();
    server = spawn(temporal, ['server', 'start-dev', '--headless', '--ip', '127.0.0.1', '--port', String(port)], {
      env: { HOME: folder, TEMPORAL_VERSION_CHECK_DISABLED: '1' },
      stdio: 'ignore',
    });
    const address = `127.0.0.1:${port}`;
    await untilServing(folder, address);
    project.provide('example', { folder, address });
  } catch (error) {
    await cleanUp();
    throw error;
  }
  return cleanUp;
}
