import { LIMITS } from '../../../protocol/limits.ts';
import { salvageText } from '../../text/salvage.ts';

/** Leaves room for several lists in one frame. */
const LIST_BYTES = LIMITS.textBytes / 8;

/** As many of the paths as fit in a list on the wire, each cut to the length limit. */
export function boundedPaths(paths: string[]): string[] {
  let room = LIST_BYTES;
  const labels = paths.slice(0, LIMITS.listItems).map((path) => salvageText(path, LIMITS.labelBytes));
  return labels.filter((label) => {
    room -= Buffer.byteLength(JSON.stringify(label));
    return room > 0;
  });
}
