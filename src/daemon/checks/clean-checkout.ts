// One clean checkout, and what it keeps from one check to the next: a cache, and an install.

import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { MANIFESTS } from '../../conventions/installs.ts';
import { literal, matcherFor } from '../../conventions/patterns.ts';
import { type Checkout, historyOf } from '../../git/checkout.ts';
import { cleanCheckoutIn, openCheckout, parkCheckout, parkedFilesOf, removeUntracked } from '../../git/clean-checkout.ts';
import { differences } from '../../git/differences.ts';
import { copyIncluded, includedPaths } from '../../git/included.ts';
import { type RawPath, shownPath } from '../../git/paths.ts';
import { allEnded } from '../../git/run.ts';
import { type KeptInstall, listInstall, restoreInstall } from './kept-install.ts';

interface Contents {
  origin: Checkout;
  commit: string;
  /** In gitignore syntax. */
  cache: string[];
  install?: KeptInstall | undefined;
}

export interface Opened {
  place: Checkout;
  included: RawPath[];
  isInstalled: boolean;
}

const isManifest = matcherFor(MANIFESTS);

function keptOf({ cache, install }: Contents): string[] {
  return [...cache, ...(install?.paths ?? []).map((path) => `/${literal(path)}`)];
}

export class CleanCheckout {
  readonly folder: string;
  /** What the checkout holds while open, and while parked. Both are undefined if its contents are unknown. */
  #open: Contents | undefined;
  #parked: Contents | undefined;

  constructor(folder: string) {
    this.folder = folder;
  }

  /** Checks out a commit and copies in the included files. A kept install survives only if it has this `installKey`. */
  async open(wanted: Contents, installKey: string | undefined): Promise<Opened> {
    await this.park();
    const [{ origin, commit }, parked] = [wanted, this.#parked];
    const place = cleanCheckoutIn(this.folder, origin);
    this.#parked = undefined;
    const fill = async (): Promise<Contents> => {
      const reused = parked && (await this.#reuse(place, parked, wanted, installKey).catch(() => undefined));
      if (!reused) await openCheckout(place, origin, commit);
      return reused || { ...wanted };
    };
    const [contents, listed] = await allEnded([fill(), existsSync(origin.directory) ? includedPaths(origin) : []]);
    const included = await copyIncluded(origin, place.directory, listed);
    this.#open = contents;
    return { place, included, isInstalled: contents.install !== undefined };
  }

  /** Keeps the install, so that the next check with the same key and the same manifests can skip it. */
  async keepInstall({ directory }: Checkout, key: string, paths: string[]): Promise<void> {
    const install = { key, paths, listing: join(this.folder, 'installed') };
    await listInstall(directory, install);
    if (this.#open) this.#open.install = install;
  }

  /** Never rejects: a checkout that cannot be cleaned is made anew for the next check. */
  async park(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    if (open) this.#parked = await this.#clean(open).catch(() => undefined);
  }

  async #clean(open: Contents): Promise<Contents> {
    const { origin, commit, cache, install } = open;
    const place = cleanCheckoutIn(this.folder, origin);
    await parkCheckout(place, origin, commit, keptOf(open));
    const parked = parkedFilesOf(place);
    if (!install || (await restoreInstall(parked.directory, install, cache).catch(() => false))) return open;
    await removeUntracked(parked, cache);
    return { origin, commit, cache };
  }

  /** Moves the parked checkout to the wanted commit. Undefined if the checkout cannot be reused. */
  async #reuse(
    place: Checkout,
    parked: Contents,
    wanted: Contents,
    installKey: string | undefined,
  ): Promise<Contents | undefined> {
    const { origin, commit } = wanted;
    if (parked.origin.directory !== origin.directory) return undefined;
    const [, files] = await allEnded([
      openCheckout(place, origin, commit, parked.commit),
      differences(historyOf(origin), parked.commit, commit),
    ]);
    const changed = files.map(({ path }) => shownPath(path));
    // git does not rewrite unchanged files when their attributes change.
    if (changed.some((path) => /(^|\/)\.gitattributes$/.test(path))) return undefined;
    const contents = {
      ...wanted,
      install: parked.install?.key === installKey && !changed.some(isManifest) ? parked.install : undefined,
    };
    const kept = keptOf(contents);
    if (keptOf(parked).some((pattern) => !kept.includes(pattern))) await removeUntracked(place, kept);
    return contents;
  }
}
