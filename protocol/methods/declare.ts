import type * as z from 'zod';
import type { Traits } from '../traits.ts';

export interface Declaration {
  summary: string;
  traits: Traits;
  params: z.ZodObject;
  result: z.ZodType;
}

/** The methods of one topic. src/daemon/methods and src/cli/verbs each have a file of the same name. */
export type Topic = Record<string, Declaration>;
