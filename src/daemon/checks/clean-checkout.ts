// One clean checkout, and what it keeps from one check to the next: a cache, and an install.

import { existsSync } from 'node:fs';
import { INSTALLED, MANIFESTS } from '../../conventions/installs.ts';
import { matcherFor } from '../../conventions/patterns.ts';
import { type Checkout, historyOf } from '../../git/checkout.ts';
import { cleanCheckoutIn, openCheckout, parkCheckout, removeUntracked } from '../../git/clean-checkout.ts';
import { differences } from '../../git/differences.ts';
import { copyIncluded, includedPaths } from '../../git/included.ts';
import { type RawPath, shownPath } from '../../git/paths.ts';
import { allEnded } from '../../git/run.ts';

interface Contents {
  origin: Checkout;
  commit: string;
  /** In gitignore syntax. */
  cache: string[];
  /** Tells one install from another. Undefined while it has none that can be kept. */
  install: string | undefined;
}

export interface Opened {
  place: Checkout;
  included: RawPath[];
  isInstalled: boolean;
}

const isManifest = matcherFor(MANIFESTS);

function keptOf({ cache, install }: Contents): string[] {
  return [...cache, ...(install === undefined ? [] : INSTALLED)];
}

export class CleanCheckout {
  readonly folder: string;
  /** Both are undefined while nothing is known of its files. */
  #open: Contents | undefined;
  #parked: Contents | undefined;

  constructor(folder: string) {
    this.folder = folder;
  }

  /** Gives it a commit's files, and those that .worktreeinclude names. `install` is the one that it is to have, if any. */
  async open(wanted: Contents): Promise<Opened> {
    await this.park();
    const [{ origin, commit }, parked] = [wanted, this.#parked];
    const place = cleanCheckoutIn(this.folder, origin);
    this.#parked = undefined;
    const fill = async (): Promise<Contents> => {
      const reused = parked && (await this.#reuse(place, parked, wanted).catch(() => undefined));
      if (!reused) await openCheckout(place, origin, commit);
      return reused || { ...wanted, install: undefined };
    };
    const [contents, listed] = await allEnded([fill(), existsSync(origin.directory) ? includedPaths(origin) : []]);
    const included = await copyIncluded(origin, place.directory, listed);
    this.#open = contents;
    return { place, included, isInstalled: contents.install !== undefined };
  }

  /** Lets the next check with the same install, and the same manifests, skip it. */
  keepInstall(install: string): void {
    if (this.#open) this.#open.install = install;
  }

  /** Never rejects: a checkout that cannot be cleaned is made anew for the next check. */
  async park(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    if (!open) return;
    const parking = parkCheckout(cleanCheckoutIn(this.folder, open.origin), open.origin, open.commit, keptOf(open));
    this.#parked = await parking.then(
      () => open,
      () => undefined,
    );
  }

  /** Undefined if it cannot be reused. */
  async #reuse(place: Checkout, parked: Contents, wanted: Contents): Promise<Contents | undefined> {
    const { origin, commit } = wanted;
    if (parked.origin.directory !== origin.directory) return undefined;
    const [, files] = await allEnded([
      openCheckout(place, origin, commit, parked.commit),
      differences(historyOf(origin), parked.commit, commit),
    ]);
    const changed = files.map(({ path }) => shownPath(path));
    // git has not written the other files again with their new attributes.
    if (changed.some((path) => /(^|\/)\.gitattributes$/.test(path))) return undefined;
    const contents = {
      ...wanted,
      install: parked.install === wanted.install && !changed.some(isManifest) ? wanted.install : undefined,
    };
    const kept = keptOf(contents);
    if (keptOf(parked).some((pattern) => !kept.includes(pattern))) await removeUntracked(place, kept);
    return contents;
  }
}
