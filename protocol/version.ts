export const VERSION = '0.1.0';

/** Raised only when two hosts can no longer understand each other's changes. */
export const RELAY_VERSION = 1;
