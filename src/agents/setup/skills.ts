const WORKER = `---
name: saidso-worker
description: Use when you are a saidso worker, or are told of a saidso dispatch or brief. Covers reading the task, asking the coordinator, reporting, and what to do when a check fails.
---

Use saidso's MCP tools if you have them: they work inside a sandbox. The commands do the same.

| To | Tool | Command |
| --- | --- | --- |
| Read your task, also after you have lost it | \`brief\` | \`saidso brief\` |
| Ask, and wait for the answer | \`ask\` | \`saidso ask TEXT\` |
| Flag a problem and carry on | \`escalation\` | \`saidso escalate TEXT\` |
| Read mail | \`inbox\` | \`saidso inbox\` |
| Report | \`worker_done\` | \`saidso done TEXT --dispatch ID\` |

- Report when the work is finished, and name the dispatch. If you could not do it, report the outcome \`failed\`.
- Your summary goes to the tasks that come after yours. Say what they need to know.
- In a worktree, stay in that folder and on its branch. You need not commit: your files are recorded as you report.
- If your brief names a check, a success counts only once that passes. Run it first. In a worktree it runs without your ignored files.
  After \`check_failed\`, fix what it shows and report again. Do not weaken tests or the check. If the task calls for changing them, say why with \`because\`.
- If your brief has a schema, give \`data\` that fits it.
- "Still waiting" is no error: make the call that it names. Ask the coordinator, not the person at the terminal.
- Only the main agent reports. A subagent returns its result to you.
- Give TEXT as \`-\` with a quoted heredoc, so that the shell leaves it alone.
- A refusal says who you were taken for and what to run next. Never report for another worker.
`;

const COORDINATOR = `---
name: saidso-coordinator
description: Use when asked to split work among several coding agents with saidso. Covers plans, checks, waiting for events, reading a worker's output, merging and closing.
---

In a sandbox, use the MCP tools of the same names, which \`saidso setup AGENT --coordinator\` offers.

1. Write a plan. Each task must stand alone: its worker has none of your context. It starts once those that it is \`after\` have
   succeeded, with their code and summaries. With a \`check\`, a success is proven. Outside tmux, add \`background: true\`.

   \`\`\`sh
   saidso plan - <<'END'
   jobs: 3
   defaults: { agent: claude, worktree: true, check: npm test }
   tasks:
     schema: Add an orders table.
     api: { after: schema, task: Add POST /orders. }
   END
   \`\`\`

   With nobody watching, add \`time-limit: 8h\` and \`token-limit: 5M\`: at the top for the run, or under \`defaults\` for each task.
   With \`review: codex\` under \`defaults\`, a second agent must approve each change.
   For one worker: \`saidso start NAME --agent claude --worktree --check 'npm test' --task TEXT\`.
2. Run \`saidso wait\` until it says that nothing is at work. Exit status 4 means nothing yet: run it again. Deal with each event.

   | Event | Do |
   | --- | --- |
   | A question | \`saidso reply NAME TEXT\`. \`tell\` does not answer it |
   | A gate | It is your user's to decide. Then \`saidso task approve NAME\` |
   | Held work | It changed its tests, or no review approved it. Read its reason and \`saidso diff NAME\`, then \`saidso task approve NAME\`, or send it back |
   | Work cannot land | The branch fails its own check, or your user's edits are in the way. Tell your user |
   | A failed task | Read \`saidso show NAME\`, then \`saidso task retry NAME --note TEXT\` |
   | A limit | A usage limit is waited out by itself. Only your user raises a limit on time or tokens, or gives \`--no-confine\` |
   | Idle | Read its cause and last message, then run the \`tell\` that is advised |
   | Permission | A person must answer in its pane. A headless worker was denied |
   | An exit | Read why with \`saidso output NAME\`, then \`saidso restart NAME\` or \`saidso abandon NAME\` |
   | A refused report | Read it with \`saidso show NAME\`, then \`saidso accept REFUSAL\` |
3. \`saidso results\` shows how each came out, and what to merge. Read \`saidso diff NAME\`. Send the work back with
   \`saidso task retry NAME --note TEXT\`, or take it with \`saidso merge --all\`, which checks the result first. With \`land: BRANCH\` in the
   plan, saidso lands each task by itself, and sends back those that clash or break a check.
4. \`saidso close --finished\` ends the workers and removes their worktrees. Work that is not merged is kept in git.

- \`saidso status\` shows what needs you, and \`saidso task list\` why each task waits.
- Silence proves nothing. \`saidso output NAME\` shows what a worker sees.
- You cannot report for a worker.
`;

export const SKILLS: Record<string, string> = { 'saidso-worker': WORKER, 'saidso-coordinator': COORDINATOR };
