// Stands in for macOS's libSystem. The structures are declared field by field, so that koffi works out the offsets
// which the product has as numbers.
import { constants } from 'node:os';
import koffi from 'koffi';

const { EINVAL, ENOTCONN, EPERM, ESRCH } = constants.errno;
const text = (bytes) => koffi.array('char', bytes, 'String');
const each = (type, names) => Object.fromEntries(names.split(' ').map((name) => [name, type]));
const struct = (...groups) => koffi.struct(Object.assign({}, ...groups));

const BSD_INFO = struct(
  each('uint32', 'flags status xstatus pid ppid uid gid ruid rgid svuid svgid reserved'),
  { comm: text(16), name: text(32) },
  each('uint32', 'nfiles pgid pjobc'),
  each('int32', 'tdev tpgid nice'),
  each('uint64', 'seconds microseconds'),
);
const EXTERN_PROC = struct(
  {
    started: struct({ seconds: 'int64', microseconds: 'int32' }),
    vmspace: 'uint64',
    sigacts: 'uint64',
    flag: 'int32',
    status: 'int8',
  },
  each('int32', 'pid oppid dupfd'),
  each('uint64', 'userStack exitThread'),
  each('int32', 'debugger sigwait estcpu cpticks pctcpu'),
  each('uint64', 'wchan wmesg'),
  each('uint32', 'swtime slptime'),
  {
    realtimer: 'int64[4]',
    rtime: 'int64[2]',
    ticks: 'uint64[3]',
    traceflag: 'int32',
    tracep: 'uint64',
    siglist: 'int32',
    textvp: 'uint64',
  },
  each('int32', 'holdcnt sigmask sigignore sigcatch'),
  each('uint8', 'priority usrpri nice'),
  { comm: text(17), pgrp: 'uint64', addr: 'uint64', xstat: 'uint16', acflag: 'uint16', ru: 'uint64' },
);
const CREDENTIALS = struct({ version: 'uint32', uid: 'uint32', ngroups: 'int16', groups: 'uint32[16]' });
const KINFO_PROC = struct(
  { proc: EXTERN_PROC, paddr: 'uint64', sess: 'uint64', pcred: struct({ lock: 'int8[72]', ucred: 'uint64', ids: 'uint32[5]' }) },
  {
    ucred: CREDENTIALS,
    vm: 'uint64[8]',
    ppid: 'int32',
    pgid: 'int32',
    jobc: 'int16',
    tdev: 'int32',
    tpgid: 'int32',
    tsess: 'uint64',
  },
  { wmesg: text(8), xsize: 'int32', xcounts: 'int16[3]', flag: 'int32', login: text(12), spare: 'int32[4]' },
);
const STAT = struct({
  dev: 'uint32',
  modes: 'uint16[2]',
  ino: 'uint64',
  ids: 'uint32[2]',
  timesAndSizes: 'int64[10]',
  rest: 'uint32[4]',
  spare: 'int64[2]',
});
const VNODE_PATH = struct({ stat: STAT, type: 'int32', pad: 'int32', fsid: 'int32[2]', path: text(1024) });
const DIRECTORIES = struct({ cdir: VNODE_PATH, rdir: VNODE_PATH });
const SOCKET_BUFFER = struct({ counts: 'uint32[5]', flags: 'int16', timeo: 'int16' });
const SOCKET_INFO = struct(
  {
    file: struct({ flags: 'uint32[2]', offset: 'int64', type: 'int32', guard: 'uint32' }),
    stat: STAT,
    so: 'uint64',
    pcb: 'uint64',
  },
  each('int32', 'type protocol family'),
  each('int16', 'options linger state qlen incqlen qlimit timeo error'),
  {
    oobmark: 'uint32',
    rcv: SOCKET_BUFFER,
    snd: SOCKET_BUFFER,
    kind: 'int32',
    reserved: 'uint32',
    connSo: 'uint64',
    connPcb: 'uint64',
  },
  { length: 'uint8', addressFamily: 'uint8', path: text(253), peerAddress: text(255) },
);

function encode(type, value) {
  const bytes = Buffer.alloc(koffi.sizeof(type));
  koffi.encode(bytes, type, value);
  return bytes;
}

/** `processes` maps pids to {ppid, uid, pgid, tdev, tpgid, status, comm, seconds, microseconds, session, argv, cwd, sockets}. */
export function libSystem(processes, peer) {
  let errno = 0;
  const fail = (code, result) => {
    errno = code;
    return result;
  };
  // As the kernel does, it refuses a buffer of any size but the structure's.
  const put = (bytes, buffer, size) => (size === bytes.length ? bytes.copy(buffer) : fail(EINVAL, 0));
  const sysctlValue = ([kern, what, ...rest]) => {
    const found = processes.get(rest.at(-1));
    if (kern === 1 && what === 14 && rest[0] === 1) {
      const proc = { ...found, pid: rest[1], started: found };
      return found ? encode(KINFO_PROC, { ...found, proc, ucred: found }) : Buffer.alloc(0);
    }
    if (kern !== 1 || what !== 49 || found?.uid !== peer.uid) return null;
    return Buffer.concat([
      encode('int32', found.argv.length),
      Buffer.from(`/bin/${found.comm}\0\0\0${found.argv.join('\0')}\0KEY=secret\0`),
    ]);
  };
  return {
    errno: () => errno,
    getsid: (pid) => processes.get(pid).session,
    gethostuuid: (id) => id.fill(0xab) && 0,
    sysctlbyname: (name, value) => (name === 'kern.bootsessionuuid' ? value.write('BOOT\0') && 0 : fail(EINVAL, -1)),
    getsockopt(_, level, name, value) {
      if (level !== 0 || (name === 2 && !peer.pid)) return fail(ENOTCONN, -1);
      return put(name === 1 ? encode(CREDENTIALS, peer) : encode('int32', peer.pid), value, value.length) ? 0 : -1;
    },
    sysctl(name, count, buffer, length) {
      const bytes = sysctlValue(name.subarray(0, count));
      if (!bytes || bytes.length > length[0]) return fail(EINVAL, -1);
      length[0] = BigInt(bytes.copy(buffer));
      return 0;
    },
    proc_listallpids(buffer) {
      buffer.set([0, ...processes.keys()]);
      return processes.size + 1;
    },
    proc_pidpath: (pid, buffer) => buffer.write(`/bin/${processes.get(pid).comm}`),
    proc_pidinfo(pid, flavor, _, buffer, size) {
      const found = processes.get(pid);
      if (found?.uid !== peer.uid || found.errno) return fail(found ? (found.errno ?? EPERM) : ESRCH, 0);
      if (flavor === 3) return put(encode(BSD_INFO, { ...found, pid }), buffer, size);
      if (flavor === 9) return put(encode(DIRECTORIES, { cdir: { path: found.cwd }, rdir: { path: '/' } }), buffer, size);
      const table = found.sockets.flatMap((socket, descriptor) => [descriptor, socket ? 2 : 1]);
      return flavor === 1 ? Buffer.from(Int32Array.from(table).buffer).copy(buffer) : fail(EINVAL, 0);
    },
    proc_pidfdinfo: (pid, descriptor, flavor, buffer, size) =>
      flavor === 3 ? put(encode(SOCKET_INFO, processes.get(pid).sockets[descriptor]), buffer, size) : fail(EINVAL, 0),
  };
}
