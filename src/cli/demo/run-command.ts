import { execFile } from 'node:child_process';

export interface Finished {
  status: number;
  output: string;
}

const TIMEOUT_MS = 30_000;

export function runCommand([program, ...args]: string[], env: NodeJS.ProcessEnv, cwd?: string): Promise<Finished> {
  return new Promise((resolve) => {
    execFile(program as string, args, { env, cwd, timeout: TIMEOUT_MS }, (error, stdout, stderr) => {
      resolve({ status: error ? Number(error.code) || -1 : 0, output: stderr + stdout });
    });
  });
}
