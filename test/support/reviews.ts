// Reviewers that are shell scripts, and an author that does as they ask.

export const verdict = (word, comments) => ['--data', JSON.stringify({ verdict: word, comments })];
export const reviewedBy = (body, more = {}) => ({ review: { command: ['sh', '-c', body], ...more } });

export const APPROVES = `saidso done fine --data '{"verdict": "approve"}'`;
export const asks = `saidso done 'Not yet' --data '{"verdict": "changes", "comments": [{"path": "price", "line": 1, "text": "Use cents"}]}'`;
export const wantsCents = `if grep -q cents price; then ${APPROVES}; else ${asks}; fi`;
export const CENTS = 'if saidso brief | grep -q "Use cents"; then echo cents > price; else echo floats > price; fi';
