// Preloaded into a Temporal worker, which then signals itself at an exact point: INTERRUPT='SIGKILL after start'
// In place of a signal, `hold` keeps that one call waiting until a SIGHUP.
import { once } from 'node:events';
import { isMainThread } from 'node:worker_threads';

if (isMainThread) {
  const [signal, when, wanted] = process.env.INTERRUPT.split(' ');
  const { connect } = await import('../../dist/client.js');
  const client = await connect();
  const prototype = Object.getPrototypeOf(client);
  const { call } = prototype;
  client.close();
  let isDue = true;
  const interrupt = async (now, method) => {
    if (!isDue || now !== when || method !== wanted) return;
    isDue = false;
    if (signal === 'hold') await once(process, 'SIGHUP');
    else process.kill(process.pid, signal);
  };
  prototype.call = async function (method, ...rest) {
    await interrupt('before', method);
    const result = await call.call(this, method, ...rest);
    await interrupt('after', method);
    return result;
  };
}
