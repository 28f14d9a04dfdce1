// npm run bench [-- NAME…]: measures saidso beside its peers, and prints a table of medians.

import { cpus, release } from 'node:os';
import { agents } from './agents.ts';
import { Bench } from './bench.ts';
import { bundles } from './bundles.ts';
import { commands } from './commands.ts';
import { costs, page } from './costs.ts';
import { honestWork } from './honest-work.ts';
import { landing } from './landing.ts';
import { plans } from './plans.ts';
import { history, links, scale } from './scale.ts';
import { snapshots, worktrees } from './snapshots.ts';
import { completions, durable, heartbeats, latency, slowDisk } from './throughput.ts';
import { confinement, transcripts } from './transcripts.ts';

const BENCHMARKS = {
  agents,
  commands,
  heartbeats,
  durable,
  slowDisk,
  latency,
  completions,
  scale,
  history,
  costs,
  page,
  snapshots,
  worktrees,
  honestWork,
  links,
  bundles,
  plans,
  landing,
  transcripts,
  confinement,
};
const chosen = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(BENCHMARKS);
const figure = (value) => value.toLocaleString('en', { maximumSignificantDigits: 3 });

console.log(`${cpus().length} × ${cpus()[0].model}, Linux ${release()}, Node ${process.version}\n`);
console.log('| Measure | saidso | Peer | Its figure | Ratio |\n| --- | --- | --- | --- | --- |');
for (const name of chosen) {
  const bench = new Bench();
  try {
    if (!BENCHMARKS[name]) throw new Error(`choose from ${Object.keys(BENCHMARKS).join(', ')}`);
    for (const [measure, ours, peer, theirs] of await BENCHMARKS[name](bench)) {
      console.log(
        `| ${measure} | ${figure(ours)} | ${peer ? `${peer} | ${figure(theirs)} | ${figure(ours / theirs)}` : '| |'} |`,
      );
    }
  } catch (error) {
    console.error(`${name} was not measured: ${error.message}`);
    process.exitCode = 1;
  } finally {
    await bench.close();
  }
}
process.exit();
