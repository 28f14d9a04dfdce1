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
- Your summary goes to the tasks after yours, and into the commit. Say what they need to know. \`title\` sets the commit's subject.
- In a worktree, stay in that folder and on its branch. You need not commit: your files are recorded as you report.
- If your brief names a check, a success counts only once that passes. Run it first. In a worktree it runs without your ignored files.
  After \`check_failed\`, fix what it shows and report again. Do not weaken tests or the check. If the task calls for changing them, say why with \`because\`.
- If your work comes back with a note, review comments or conflict markers, your earlier edits are still there. Deal with it, and report again.
- If you are a reviewer, change nothing. Report \`data\` with the \`verdict\` that your brief describes.
- If your brief has a schema, give \`data\` that fits it.
- "Still waiting" is no error: make the call that it names. Ask the coordinator, not the person at the terminal.
- Only the main agent reports. A subagent returns its result to you.
- Give TEXT as \`-\` with a quoted heredoc, so that the shell leaves it alone.
- A refusal says who you were taken for and what to run next. Never report for another worker.
`;

const COORDINATOR = `---
name: saidso-coordinator
description: Use when asked to split work among several coding agents with saidso. Covers plans, checks, waiting until you are needed, landing, and coming back to a run.
---

In a sandbox, use the MCP tools, which \`saidso setup AGENT --coordinator\` offers. Each takes a task's name as \`name\`.
They are named as the commands are, with \`_\` for a space. \`show\` is \`dispatch_show\`, and \`report\` is \`run_report\`.

1. Run \`saidso status\`. If it names a run with unfinished work that is your job, run the command under it, and go to step 3.
2. Write a plan. Each task must stand alone, because its worker has none of your context. A task starts once the tasks in its \`after\` have
   succeeded, and gets their code and summaries. Outside tmux, add \`background: true\` to the defaults.

   \`\`\`sh
   saidso plan - <<'END'
   land: feature       # each task lands on this branch, once the checks pass there
   time-limit: 8h
   token-limit: 5M
   defaults: { agent: claude, worktree: true, check: npm test }
   tasks:
     schema: Add an orders table.
     api: { after: schema, task: Add POST /orders. }
   END
   \`\`\`

   With \`review: codex\` under \`defaults\`, a second agent must approve each change. Giving the same plan again adds only what is new.
   For one worker: \`saidso start NAME --agent claude --worktree --check 'npm test' --task TEXT\`.
3. Run \`saidso wait --until-needed\` (the tool \`wait\` with \`untilNeeded\`) until it says that nothing is at work. It sleeps through
   routine events. Exit status 4, or "still waiting", means that nothing new needs you. Deal with whatever is "still open", and wait again.

   | Event | Do |
   | --- | --- |
   | A question | \`saidso reply NAME TEXT\`. \`tell\` does not answer it |
   | A gate | Your user decides. Then \`saidso task approve NAME\` |
   | Held work | It changed its tests, or no review approved it. Read its reason and \`saidso diff NAME\`, then \`saidso task approve NAME\`, or send it back |
   | Work cannot land | The branch fails its own check, or your user's edits are in the way. Tell your user |
   | A failed task | Read \`saidso show NAME\`, then \`saidso retry NAME --note TEXT\` |
   | A limit | saidso waits out a usage limit. Only your user raises a limit on time or tokens, or gives \`--no-confine\` |
   | Idle | Read its cause and last message, then run the \`tell\` that is advised |
   | Permission | A person must answer in the worker's pane. A headless worker was denied |
   | An exit | Read why with \`saidso output NAME\`, then \`saidso restart NAME\` or \`saidso abandon NAME\` |
   | A refused report | Read it with \`saidso show NAME\`, then \`saidso accept REFUSAL\` |
4. \`saidso results\` shows how each task came out, and \`saidso diff NAME\` its change. Send work back with \`saidso retry NAME --note TEXT\`.
   Without \`land\`, take it with \`saidso merge --all\`, which checks the result first. \`saidso report\` prints the run for a pull request.
5. \`saidso close --finished\` ends the workers that you started by hand. Work that has not landed is kept in git.

- \`saidso status\` shows what needs you, and \`saidso task list\` why each task waits.
- Silence proves nothing. \`saidso output NAME\` shows what a worker sees.
- You cannot report for a worker. Leave pushing and \`saidso prune\` to your user.
`;

export const SKILLS: Record<string, string> = { 'saidso-worker': WORKER, 'saidso-coordinator': COORDINATOR };
