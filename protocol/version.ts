export const VERSION = '0.3.0';

/** The version of the link protocol, which both ends must share. Raise it for any addition that a host must not ignore. */
export const RELAY_VERSION = 2;

/** The first output of `saidso relay`. Anything before it is noise from a shell's start-up files. */
export const RELAY_MARKER = `\nsaidso-relay ${RELAY_VERSION}\n`;
export const ANY_RELAY_MARKER = /\nsaidso-relay (\d+)(\r?)\n/;

/** Listed by `daemon_status` for clients that check it. saidso itself compares VERSION and RELAY_VERSION. */
export const FEATURES = [
  'damaged_reports',
  'output',
  'close',
  'restart',
  'split',
  'operators',
  'far_pruning',
  'worktrees',
  'setup',
  'checks',
  'data',
  'notes',
  'tasks',
  'waking_mail',
];
