import { createRequire } from 'node:module';
import { quote } from '../../protocol/commands.ts';
import { messageOf, SaidsoError } from '../../protocol/errors.ts';
import type { Kernel } from './kernel.ts';

/** Loads koffi before any back end, so that a broken installation is not reported as an unsupported system. */
async function loadKoffi(): Promise<void> {
  try {
    await import('koffi');
  } catch (error) {
    const reason = messageOf(error).replace(/[.?]?(\n.*)?$/s, '');
    throw new SaidsoError(
      'unsupported_system',
      `saidso's native part koffi cannot be loaded on Node ${process.versions.node}: ${reason}.`,
      `${quote(process.execPath)} ${quote(createRequire(import.meta.filename).resolve('#repair'))}`,
    );
  }
}

async function loadKernel(platform: string): Promise<Kernel> {
  if (platform === 'linux') {
    await loadKoffi();
    const { linuxKernel } = await import('./linux.ts');
    // SAIDSO_PIDFD forces the fallbacks for older kernels, so that tests can cover them.
    const use = process.env.SAIDSO_PIDFD;
    return linuxKernel(use === 'open' || use === 'none' ? use : 'all');
  }
  if (platform === 'darwin') {
    await loadKoffi();
    const { darwinKernel, loadLibSystem } = await import('./darwin.ts');
    return darwinKernel(loadLibSystem());
  }
  throw new Error('only Linux and macOS have a back end');
}

/** Rejects on an unsupported system: without the kernel's facts, the daemon could not identify callers. */
export function selectKernel(platform: string = process.platform): Promise<Kernel> {
  return loadKernel(platform).catch((error) => {
    if (error instanceof SaidsoError) throw error;
    throw new SaidsoError(
      'unsupported_system',
      `saidso cannot ask the kernel of ${platform} who is calling, so it will not serve: ${messageOf(error)}.`,
      'Run it on macOS, or on Linux with /proc mounted; on Windows, inside WSL.',
    );
  });
}
