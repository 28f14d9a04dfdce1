// The variables that tell a worker, a set-up or a check where it is.

import { withoutGitLocation } from '../../git/run.ts';

type Variables = Record<string, string>;

/**
 * With a `worktree`, drops variables such as GIT_DIR, which would point git at the caller's repository. If the caller is itself a
 * worker, its port, base and checkout are not inherited.
 */
export function variablesFor(
  { SAIDSO_PORT: _port, SAIDSO_BASE: _base, SAIDSO_CHECKOUT: _checkout, ...env }: Variables,
  extraEnv: Variables | undefined,
  port: number | undefined,
  worktree: { base: string; origin: string } | undefined,
): Variables {
  return {
    ...(worktree ? withoutGitLocation(env) : env),
    ...extraEnv,
    ...(worktree && { SAIDSO_BASE: worktree.base, SAIDSO_CHECKOUT: worktree.origin }),
    ...(port !== undefined && { SAIDSO_PORT: String(port) }),
  };
}
