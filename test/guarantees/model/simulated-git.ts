// Worktrees with no files and no git, so that the model can run reviews and landings by the thousand. Each candidate is a new number.
import { vi } from 'vitest';

const git = vi.hoisted(() => {
  let commits = 0;
  const commit = () => (++commits).toString(16).padStart(40, '0');
  const [base, place] = [commit(), '/nonexistent'];
  const origin = { directory: place, gitDir: place, commonDir: place, subfolder: '', env: {} };
  const lists = { files: [], unchanged: [], nested: [], ignored: [], tests: [] };
  const changes = () => ({ base, commit: commit(), head: base, ref: 'ref', fileCount: 1, added: 1, removed: 0, ...lists });
  async function make({ store }, { id }, kind) {
    const paths = { path: `${place}/${id}`, gitDir: place, commonDir: place, origin: place, originGitDir: place, subfolder: '' };
    store.db.change(() => store.worktrees.add({ id, kind, stage: 'making', branch: id, base, variables: '{}', ...paths }));
    return '/';
  }
  return { base, origin, changes, make };
});

vi.mock('../../../src/daemon/worktrees/making.ts', async (original) => ({
  ...(await original()),
  planWorktree: async () => git,
  makeWorktree: (ctx, _caller, worker) => git.make(ctx, worker, 'own'),
  restoreWorktree: async () => false,
  discardUnused: async () => {},
  recoverWorktrees() {},
}));
vi.mock('../../../src/daemon/worktrees/review-checkouts.ts', () => ({
  makeReviewCheckout: (ctx, _caller, worker) => git.make(ctx, worker, 'throwaway'),
}));
vi.mock('../../../src/daemon/worktrees/rows.ts', async (original) => ({
  ...(await original()),
  checkoutAt: async () => git.origin,
}));
vi.mock('../../../src/daemon/worktrees/bases.ts', () => ({ holdBase: async () => {} }));
vi.mock('../../../src/daemon/worktrees/land-branch.ts', () => ({ makeLandBranch: async () => git.base }));
vi.mock('../../../src/daemon/worktrees/combining.ts', () => ({ combineWork: async () => ({ root: git.base, base: git.base }) }));
vi.mock('../../../src/daemon/worktrees/removing.ts', () => ({ removeWorktree: async () => ({}), describeKept: () => '' }));
vi.mock('../../../src/daemon/worktrees/snapshots.ts', () => ({
  makeCandidate: async () => ({ changes: git.changes() }),
  readDiff: async () => ({ patch: '' }),
}));
vi.mock('../../../src/daemon/verify/steps/index.ts', () => ({
  STEPS: [async (hearing) => void Object.assign(hearing, { work: { changes: git.changes() } })],
}));
// The model's own steps say what becomes of the work in the queue.
vi.mock('../../../src/daemon/landing/queue.ts', () => ({
  LandingQueues: class {
    begin() {}
  },
}));
