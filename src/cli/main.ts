import { findVerb, withoutOrcaPrefix } from './arguments.ts';
import { execute, reportFailure } from './execute.ts';
import { briefVerbs } from './verbs/briefs.ts';
import { hookVerb, wakeVerb } from './verbs/hook.ts';
import { inboxVerb } from './verbs/mail.ts';
import { orcaVerbs } from './verbs/orca.ts';
import { askVerb } from './verbs/questions.ts';
import { reportVerbs } from './verbs/reports.ts';
import { serveVerb } from './verbs/serve.ts';
import { isHook } from './words.ts';

// A worker runs a command after every tool use, so this file loads only the worker's verbs.
async function run(argv: string[]): Promise<number> {
  const found = findVerb([...reportVerbs, askVerb, ...briefVerbs, inboxVerb, ...orcaVerbs, hookVerb, wakeVerb, serveVerb], argv);
  return found ? execute(found.verb, found.rest) : (await import('./all-verbs.ts')).runAnyVerb(argv);
}

const argv = withoutOrcaPrefix(process.argv.slice(2));
run(argv)
  .catch((error) => {
    const status = reportFailure(error, argv);
    return isHook(argv) ? 0 : status;
  })
  .then((status) => process.exit(status));
