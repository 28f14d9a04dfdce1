const WORKER = `---
name: saidso-worker
description: Use when you are a saidso worker, or are told of a saidso dispatch or brief. Covers reading the task, asking the coordinator and reporting.
---

Use saidso's MCP tools if you have them: they work inside a sandbox. The commands do the same.

| To | Tool | Command |
| --- | --- | --- |
| Read your task, also after you have lost it | \`brief\` | \`saidso brief\` |
| Ask, and wait for the answer | \`ask\` | \`saidso ask TEXT\` |
| Flag a problem and carry on | \`escalation\` | \`saidso escalate TEXT\` |
| Read mail | \`inbox\` | \`saidso inbox\` |
| Report | \`worker_done\` | \`saidso done TEXT --dispatch ID\` |

- Report once, when the work is finished, and name the dispatch. If you could not do it, report the outcome \`failed\`.
- Only the main agent reports. A subagent returns its result to you.
- Ask the coordinator, not the person at the terminal. "Still waiting" is no error: resume the question.
- Give TEXT as \`-\` with a quoted heredoc, so that the shell leaves it alone.
- A refusal says who you were taken for and what to run next. Never report for another worker.
`;

const COORDINATOR = `---
name: saidso-coordinator
description: Use when asked to split work among several coding agents with saidso. Covers starting workers, waiting for their events, answering them and ending dispatches.
---

1. Start each worker: \`saidso start NAME --agent claude --task - <<'END'\`. Write a task that stands alone. Outside tmux, add \`--background\`.
2. Run \`saidso wait\` until it says that nothing is at work. Exit status 4 means nothing yet: run it again.
3. Deal with each event.

| Event | Do |
| --- | --- |
| \`question\` | \`saidso reply QUESTION TEXT\`. \`tell\` does not answer it |
| \`worker_done\` | Check the work. Give the next task with \`saidso dispatch NAME TEXT\`, or end it with \`saidso close NAME\` |
| \`worker_idle\` | It ended its turn without a report: \`saidso tell NAME TEXT\`, or \`saidso abandon NAME\` |
| \`permission_needed\` | A person must answer in its pane |
| \`worker_exited\` | Read why with \`saidso output NAME\`, then \`saidso restart NAME\` or \`saidso abandon NAME\` |
| \`report_refused\` | Read it with \`saidso show NAME\`, then \`saidso accept REFUSAL\` or \`saidso rebind\` |

- \`saidso status\` shows what needs you. Silence proves nothing: a silent worker may be at work.
- You cannot report for a worker.
- In a sandbox, use the MCP tools of the same names, which \`saidso setup AGENT --coordinator\` offers.
`;

export const SKILLS: Record<string, string> = { 'saidso-worker': WORKER, 'saidso-coordinator': COORDINATOR };
