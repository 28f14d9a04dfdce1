// A report of success counts once it has passed these steps, in this order. The cheap ones come first.

import { candidate } from './candidate.ts';
import { command } from './command.ts';
import { markers } from './markers.ts';
import { paths } from './paths.ts';
import { reasons } from './reasons.ts';
import { testsAsGiven } from './tests-as-given.ts';
import type { Step } from './types.ts';

export const STEPS: Step[] = [candidate, markers, paths, reasons, command, testsAsGiven];
