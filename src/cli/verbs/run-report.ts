import { reportAsJunit } from '../../report/junit.ts';
import { reportAsMarkdown } from '../../report/markdown.ts';
import { RUN_OPTION, type Verb } from '../verb.ts';

export const runReportVerb: Verb = {
  name: 'report',
  summary:
    "Print a run as Markdown for a pull request, or as JUnit. It exits 0 however the run went. It quotes checks' output and workers' text, and does not remove secrets",
  operands: [],
  options: {
    format: { value: 'FORMAT', help: 'markdown (the default) or junit' },
    full: { help: "Leave no task out of the Markdown, though it may then not fit a pull request's body" },
    ...RUN_OPTION,
  },
  example: 'saidso report | gh pr create --head night --title Night --body-file -',
  run(args) {
    const format = args.choice('format', ['markdown', 'junit']);
    if (format && args.has('json')) throw args.usageError('Give --format or --json, and not both.');
    const maxCharacters = args.has('full') ? Number.POSITIVE_INFINITY : undefined;
    return args.show(
      'run_report',
      {},
      format === 'junit' ? reportAsJunit : (report) => reportAsMarkdown(report, { maxCharacters }),
    );
  },
};
