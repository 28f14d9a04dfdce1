import { SaidsoError } from '../../protocol/errors.ts';
import type { Kernel } from './kernel.ts';

/** Without facts from the kernel there is no fence, so an unknown system gets no daemon. */
export async function selectKernel(platform: string = process.platform): Promise<Kernel> {
  if (platform === 'linux') {
    const { linuxKernel } = await import('./linux.ts');
    const use = process.env.SAIDSO_PIDFD;
    return linuxKernel(use === 'open' || use === 'none' ? use : 'all');
  }
  throw new SaidsoError(
    'unsupported_system',
    `saidso cannot ask the kernel of ${platform} who is calling, so it will not serve.`,
    'Run it on Linux.',
  );
}
