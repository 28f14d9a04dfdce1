/** Set by `npm run test:long`. */
export const IS_LONG = process.env.SAIDSO_LONG === '1';
export const LONG_TIMEOUT = { timeout: IS_LONG ? 4 * 3_600_000 : 300_000 };
export const MIB = 1024 * 1024;
