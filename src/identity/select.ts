import { messageOf, SaidsoError } from '../../protocol/errors.ts';
import type { Kernel } from './kernel.ts';

async function loadKernel(platform: string): Promise<Kernel> {
  if (platform === 'linux') {
    const { linuxKernel } = await import('./linux.ts');
    const use = process.env.SAIDSO_PIDFD;
    return linuxKernel(use === 'open' || use === 'none' ? use : 'all');
  }
  if (platform === 'darwin') {
    const { darwinKernel, loadLibSystem } = await import('./darwin.ts');
    return darwinKernel(loadLibSystem());
  }
  throw new Error('only Linux and macOS have a back end');
}

/** Without facts from the kernel there is no fence, so an unknown system gets no daemon. */
export function selectKernel(platform: string = process.platform): Promise<Kernel> {
  return loadKernel(platform).catch((error) => {
    throw new SaidsoError(
      'unsupported_system',
      `saidso cannot ask the kernel of ${platform} who is calling, so it will not serve: ${messageOf(error)}.`,
      'Run it on macOS, or on Linux with /proc mounted; on Windows, inside WSL.',
    );
  });
}
