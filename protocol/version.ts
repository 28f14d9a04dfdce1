export const VERSION = '0.3.0';

/** The link protocol. It rises whenever a host must not ignore something new, because both ends must speak the same. */
export const RELAY_VERSION = 2;

/** A relay's first words. Whatever comes before them is the noise of a shell's start-up files. */
export const RELAY_MARKER = `\nsaidso-relay ${RELAY_VERSION}\n`;
export const ANY_RELAY_MARKER = /\nsaidso-relay (\d+)(\r?)\n/;

/** Listed by `daemon_status` for clients that check it. saidso itself goes by the two versions. */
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
