import { distance } from 'fastest-levenshtein';

/** " Did you mean X?" for the nearest candidate, or nothing when none is near. */
export function didYouMean(given: string, candidates: Iterable<string>): string {
  let best: string | undefined;
  let bestDistance = Math.min(given.length, Math.max(2, Math.floor(given.length / 3)) + 1);
  for (const candidate of candidates) {
    // A tie goes to the candidate of the same length, because swapping two letters keeps the length.
    const apart = distance(given.toLowerCase(), candidate.toLowerCase()) + (candidate.length === given.length ? 0 : 0.5);
    if (apart < bestDistance) [best, bestDistance] = [candidate, apart];
  }
  return best === undefined ? '' : ` Did you mean ${best}?`;
}
