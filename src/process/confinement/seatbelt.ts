// Turns a policy into a command for macOS. sandbox-runtime writes the profile for the system's sandbox-exec.

import { quote } from '../../../protocol/commands.ts';
import { realPathOf } from '../../home/paths.ts';
import type { Policy } from './policy.ts';
import { npmSettingsOf } from './private-files.ts';

export async function seatbeltCommand(policy: Policy, command: string[]): Promise<string[]> {
  // Bypasses sandbox-runtime's manager, which starts proxies and allows only one policy per process.
  const { wrapCommandWithSandboxMacOS } = await import('@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js');
  const { writable, readable, hidden, throwaway, replaced, hasNetwork, folder, env } = policy;
  const npmSettings = replaced.find(([path]) => path === realPathOf(npmSettingsOf(env)))?.[1];
  const isInsideWritable = (path: string): boolean => writable.some((each) => path.startsWith(`${each}/`));
  const line = wrapCommandWithSandboxMacOS({
    command: ['/usr/bin/env', `TMPDIR=${folder}`, ...(npmSettings ? [`npm_config_userconfig=${npmSettings}`] : []), ...command]
      .map(quote)
      .join(' '),
    binShell: '/bin/sh',
    needsNetworkRestriction: !hasNetwork,
    allowLocalBinding: true,
    readConfig: { denyOnly: [...hidden, ...replaced.map(([path]) => path)], allowWithinDeny: [...writable, ...readable, folder] },
    writeConfig: {
      allowOnly: [...writable, folder, '/dev/null', '/dev/stdout', '/dev/stderr', '/dev/tty'],
      denyWithinAllow: [...readable, ...hidden, ...throwaway].filter(isInsideWritable),
    },
    allowGitConfig: true,
  });
  return ['/bin/sh', '-c', line];
}
