import { expect, test } from 'vitest';
import { isReport } from '../../../src/agents/hook/reports.ts';

test.for(
  [
    'saidso done ok',
    'cd x && A=1 /usr/bin/saidso --home "/a b" --json done - <<\'END\'\ntext\nEND',
    'npx -y saidso send --type=worker_done',
    'npx -p saidso saidso done',
    "bash -lc 'make; saidso done'",
    'echo "$(date)" | timeout 5 saidso \\\n done -',
    "# it's finished\nsaidso done 'ok'",
    'out="$(saidso done ok)"',
    'echo "said: $(saidso done ok)"',
    'echo `saidso done ok`',
    'cat <<END\n$(saidso done ok)\nEND',
    "bash <<'END'\nsaidso done\nEND",
    'uv run saidso done ok',
    'sudo -u git saidso done ok',
    'conda run -n test saidso done',
    'bash -c -e "saidso done"',
    'env -C test saidso done ok',
    'xargs -I{} saidso done {} < summary',
    "flock /tmp/lock -c 'saidso done'",
    'eval "saidso done ok"',
    'if make; then { saidso done; } fi',
    'case $? in 0) saidso "done" ;; esac',
    '$(which saidso) done',
    'diff <(saidso done) x',
    'echo $((1 << 2))\nsaidso done',
    `${'\n'.repeat(500_000)}saidso done`,
    ['bash', '-lc', 'saidso done'],
  ].map((command) => [JSON.stringify(command).slice(0, 80), command]),
)('%s is a report', async ([, command]) => {
  expect(await isReport('Bash', { command })).toBe(true);
});

test.for([
  'saidso ask "are we done"',
  'grep -r "saidso done" docs; echo saidso done',
  'git commit -m "Run saidso done"',
  'git log --grep saidso done',
  'timeout 5 grep saidso done',
  "cat > notes <<'END'\nsaidso done\n$(saidso done)\nEND",
  '# saidso done\nls',
  "echo '$(saidso done)'",
  'for x in 1; do saidso heartbeat; done',
  'saidso done --help',
  'python3 -c \'print("saidso done")\'',
  'echo "saidso done',
])('%j is no report', async (command) => {
  expect(await isReport('Bash', { command })).toBe(false);
});
