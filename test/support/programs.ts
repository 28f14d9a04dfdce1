import { spawnSync } from 'node:child_process';
import { findProgram } from '../../src/home/programs.ts';

const apt = (name) => `sudo apt-get install ${name}`;
const conda = (name) => `micromamba create -p ~/.cache/saidso/${name} -c conda-forge ${name}, then add its bin to PATH`;

const INSTALL = {
  tmux: apt('tmux'),
  screen: apt('screen'),
  sshd: apt('openssh-server'),
  ssh: apt('openssh-client'),
  'ssh-keygen': apt('openssh-client'),
  jq: apt('jq'),
  python3: apt('python3'),
  unshare: apt('util-linux'),
  zellij: conda('zellij'),
};

export function locate(program) {
  return findProgram(program, `${process.env.PATH}:/usr/sbin`, '/');
}

function lacking(context, why) {
  if (process.env.CI === 'true') throw new Error(why);
  console.warn(`Skipped "${context.task.name}": ${why}`);
  context.skip(why);
}

/** The program's path. Without it the test is skipped, with the install line; under CI=true it fails. */
export function need(context, program, install = INSTALL[program]) {
  return locate(program) ?? lacking(context, `${program} is not installed. Install it: ${install}`);
}

/** The command that runs its arguments as pid 1 of a new PID namespace, which ends with it. */
export function needPidNamespace(context) {
  const asRoot = process.getuid() === 0 ? [] : ['--user', '--map-root-user'];
  const argv = [need(context, 'unshare'), ...asRoot, '--pid', '--fork', '--kill-child', '--mount-proc'];
  if (spawnSync(argv[0], [...argv.slice(1), 'true']).status !== 0) lacking(context, 'This system lets us make no PID namespace.');
  return argv;
}
