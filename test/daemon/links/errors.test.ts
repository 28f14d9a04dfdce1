import { readFileSync, writeFileSync } from 'node:fs';
import { expect } from 'vitest';
import { FarHost } from '../../support/hosts.ts';
import { startSshd } from '../../support/sshd.ts';
import { test } from '../../support/world.ts';

test('each way in which a link fails names its cure, and adds no link', async ({ world }) => {
  const coordinator = await world.script('coordinator');
  const ssh = await startSshd(world);
  const far = new FarHost(world, coordinator, 'far');
  const failures = [
    [[...ssh, 'box', 'PATH=/nowhere saidso relay'], /not on the PATH/, /whole paths/],
    [[...ssh, 'unknown-box', far.relay], /host key is unknown/, /known_hosts/],
    [[...ssh, 'password-box', far.relay], /never answers a password prompt/, /ssh-copy-id/],
    // An sshd that is not root's cannot give a terminal, so this one comes from script(1).
    [[world.need('script', 'sudo apt-get install bsdutils'), '-qec', far.relay, '/dev/null'], /terminal/, /ssh -T/],
    ...[1, 99].map((version) => [
      ['sh', '-c', `printf "\\nsaidso-relay ${version}\\n"; exec cat`],
      `version ${version}`,
      /same release/,
      'version_mismatch',
    ]),
    [
      ['sh', '-c', 'printf "\\nsaidso-relay 2\\nYou have mail.\\n"; exec cat >/dev/null'],
      /Something else wrote/,
      /start-up files/,
    ],
    [['no-such-program'], /could not be run/, /no-such-program is installed/],
    [['saidso', 'relay', '--home', world.home], /back to this same home/, /no link/],
  ];
  for (const [command, message, next, code = 'link_down'] of failures) {
    const error = await coordinator.refused(code, 'link', 'add', 'far', '--', ...command);
    expect(error).toMatchObject({ message: expect.stringMatching(message), next: expect.stringMatching(next) });
  }
  expect((await coordinator.saidso('link', 'list')).links).toEqual([]);
});

test('noise from start-up files is skipped, however much and whatever it looks like', async ({ world }) => {
  const coordinator = await world.script('coordinator');
  const far = new FarHost(world, coordinator, 'far');
  await far.link(
    [...(await startSshd(world)), 'box'],
    `seq 100000; echo oops >&2; printf 'Content-Length: 2\\r\\n\\r\\n{}saidso-relay'; ${far.relay}`,
  );
  expect((await coordinator.plain('link', 'list')).stdout).toBe('LINK  STATE  WORKERS  QUEUED\nfar   up     0        0\n');
});

test("the default command is the user's own ssh, and a name can never be an option to it", async ({ world }) => {
  const coordinator = await world.script('coordinator');
  const far = new FarHost(world, coordinator, 'far');
  writeFileSync(world.path('bin/ssh'), `#!/bin/sh\necho "$@" >> "$HOME/ssh-calls"\n${far.relay}\n`, { mode: 0o755 });
  await expect(coordinator.call('link_add', { name: '-oProxyCommand=x' })).rejects.toMatchObject({ code: 'invalid_params' });
  await coordinator.saidso('link', 'add', 'me@build');
  await coordinator.refused('conflict', 'link', 'add', 'me@build');
  expect(readFileSync(world.path('ssh-calls'), 'utf8')).toMatch(/^(-o \w+=\w+ )+-T me@build saidso relay\n$/);
  expect((await coordinator.refused('not_found', 'link', 'remove', 'me@built')).message).toContain('Did you mean me@build?');
});
