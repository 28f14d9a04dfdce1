export const VERSION = '0.2.0';

/** Raised only when two hosts can no longer understand each other's changes. */
export const RELAY_VERSION = 1;

/** A relay's first words. Whatever comes before them is the noise of a shell's start-up files. */
export const RELAY_MARKER = `\nsaidso-relay ${RELAY_VERSION}\n`;
export const ANY_RELAY_MARKER = /\nsaidso-relay (\d+)(\r?)\n/;
