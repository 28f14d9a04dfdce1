// A repository, and a far host that has no clone of it, behind a line that a test can tamper with.
import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FarHost } from './hosts.ts';
import { LIBRARY, landingScene } from './landing.ts';
import { until } from './processes.ts';
import { startSshd } from './sshd.ts';

/** `beforeLink` may prepare the far home. */
export async function farScene(world, { files = LIBRARY, overSsh = false, beforeLink = () => {} } = {}) {
  const scene = await landingScene(world, files);
  const rules = world.path('line');
  const far = new FarHost(world, scene.coordinator, 'far');
  beforeLink(far);
  const shell = overSsh ? [...(await startSshd(world)), '-T', 'box'] : ['sh', '-c'];
  await far.link([process.execPath, join(import.meta.dirname, 'faulty-line.mjs'), rules, ...shell]);
  const pieces = (direction) =>
    existsSync(`${rules}.${direction}`) ? readFileSync(`${rules}.${direction}`, 'utf8').split('\n').slice(0, -1).map(Number) : [];
  const line = {
    set(value) {
      writeFileSync(`${rules}.new`, JSON.stringify(value));
      renameSync(`${rules}.new`, rules);
    },
    bytes: (direction) => pieces(direction).reduce((sum, size) => sum + size, 0),
    isHolding: (direction, after) => until('a piece to be held', () => pieces(direction).length > after),
  };
  return { ...scene, far, line };
}

/** Makes a task run on the far host, with no clone there. */
export const THERE = { host: 'far', cwd: null };
