import type { Kernel } from '../identity/kernel.ts';
import { type Chain, paneRoot, paneServer } from '../rules/process.ts';

/** Whether the chain runs in a herdr pane, or may be in one that a live handoff has orphaned. */
export function mayBeInHerdr(kernel: Kernel, chain: Chain): boolean {
  if (paneServer(chain, 'herdr')) return true;
  // Another terminal that was started from herdr passes herdr's variables on. systemd is only the parent of orphans.
  const [root, host] = [paneRoot(chain), chain.at(-1)?.sharedHost?.name ?? 'systemd'];
  return root !== undefined && host.startsWith('systemd') && kernel.environment(root.pid).HERDR_SOCKET_PATH !== undefined;
}
