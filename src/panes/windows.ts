// Joins tmux and herdr into one Terminal. Each call goes to the one that the caller, the destination or the pane belongs to.

import type { Kernel } from '../identity/kernel.ts';
import { matchSharedHost, SHARED_HOSTS } from '../rules/shared-hosts.ts';
import { mayBeInHerdr } from './detect.ts';
import type { Destination, Pane, Terminal } from './terminal.ts';

export function windows(kernel: Kernel, tmux: Terminal, herdr: Terminal): Terminal {
  const at = ({ chain, session, workspace }: Destination): Terminal =>
    session === undefined && (workspace || mayBeInHerdr(kernel, chain)) ? herdr : tmux;
  // The test is for tmux, because a herdr pane can outlive the server that opened it.
  const of = ({ id, serverPid }: Pane): Terminal => {
    const server = kernel.state(serverPid);
    return id?.startsWith('%') || (server && matchSharedHost(server, SHARED_HOSTS)?.name === 'tmux') ? tmux : herdr;
  };
  return {
    locate: (chain) => (mayBeInHerdr(kernel, chain) ? herdr : tmux).locate(chain),
    find: (id, place, serverPid) => (id.startsWith('%') ? tmux : herdr).find(id, place, serverPid),
    check: (destination) => at(destination).check(destination),
    open: (destination, title, command) => at(destination).open(destination, title, command),
    read: (pane, lines) => of(pane).read(pane, lines),
    exitOf: (pane) => of(pane).exitOf(pane),
    type: (pane, line, typist) => of(pane).type(pane, line, typist),
    focus: (pane, person) => of(pane).focus(pane, person),
    letGo: (pane) => of(pane).letGo(pane),
    close: (pane) => of(pane).close(pane),
  };
}
