import { SaidsoError } from '../../../protocol/errors.ts';

export function linkFailure(message: string, next: string): SaidsoError {
  return new SaidsoError('link_down', message, next);
}
