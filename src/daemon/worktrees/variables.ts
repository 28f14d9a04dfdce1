// The variables that tell a worker, a set-up or a check where it is.

import { withoutGitLocation } from '../../git/run.ts';

type Variables = Record<string, string>;

/**
 * With a `worktree`, no repository that the caller's variables point to is meant.
 * A caller that is a worker itself does not pass its own place on.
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
