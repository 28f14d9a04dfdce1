// Combines tmux and herdr into one Terminal. Each call goes to the terminal of its caller, destination or pane.

import type { Kernel } from '../identity/kernel.ts';
import { matchSharedHost, SHARED_HOSTS } from '../rules/shared-hosts.ts';
import { mayBeInHerdr } from './detect.ts';
import type { Destination, Pane, Terminal } from './terminal.ts';

export function windows(kernel: Kernel, tmux: Terminal, herdr: Terminal): Terminal {
  const terminalAt = ({ chain, session, workspace }: Destination): Terminal =>
    session === undefined && (workspace || mayBeInHerdr(kernel, chain)) ? herdr : tmux;
  // herdr is the fallback, because a herdr pane can outlive the server that opened it.
  const terminalOf = ({ id, serverPid }: Pane): Terminal => {
    const server = kernel.state(serverPid);
    return id?.startsWith('%') || (server && matchSharedHost(server, SHARED_HOSTS)?.name === 'tmux') ? tmux : herdr;
  };
  return {
    locate: (chain) => (mayBeInHerdr(kernel, chain) ? herdr : tmux).locate(chain),
    find: (id, place, serverPid) => (id.startsWith('%') ? tmux : herdr).find(id, place, serverPid),
    check: (destination) => terminalAt(destination).check(destination),
    open: (destination, title, command) => terminalAt(destination).open(destination, title, command),
    read: (pane, lines) => terminalOf(pane).read(pane, lines),
    exitOf: (pane) => terminalOf(pane).exitOf(pane),
    type: (pane, line, recipient) => terminalOf(pane).type(pane, line, recipient),
    focus: (pane, person) => terminalOf(pane).focus(pane, person),
    stopKeepingOpen: (pane) => terminalOf(pane).stopKeepingOpen(pane),
    close: (pane) => terminalOf(pane).close(pane),
  };
}
