import { LIMITS } from '../../../protocol/limits.ts';
import { salvageText } from '../../text/salvage.ts';

/** Leaves room for several lists in one frame. */
const LIST_BYTES = LIMITS.textBytes / 8;

/** The first of some paths, within the limits of a list on the wire. */
export function labelsOf(paths: string[]): string[] {
  let room = LIST_BYTES;
  const labels = paths.slice(0, LIMITS.listItems).map((path) => salvageText(path, LIMITS.labelBytes));
  return labels.filter((label) => {
    room -= Buffer.byteLength(JSON.stringify(label));
    return room > 0;
  });
}
