// Preloaded into a daemon: at each SIGUSR2, appends the bytes that survive a garbage collection to MEMORY_LOG.
process.on('SIGUSR2', () => {
  // The second collection waits for the buffers of the first to be freed.
  gc();
  gc();
  const { heapUsed, external } = process.memoryUsage();
  require('node:fs').appendFileSync(process.env.MEMORY_LOG, `${heapUsed + external}\n`);
});
