// Builds dist/. Each program is one file, so that a worker's command loads only what it runs.
import { chmodSync } from 'node:fs';
import { resolve } from 'node:path';
import { build } from 'esbuild';

const PROGRAMS = {
  saidso: 'src/cli/main.ts',
  verbs: 'src/cli/all-verbs.ts',
  daemon: 'src/daemon/serve.ts',
  mcp: 'src/agents/mcp/server.ts',
  gate: 'src/panes/gate.ts',
  'stand-in': 'src/cli/demo/stand-in.ts',
};

/** Turns `import()` of another program into a load of that program's file. */
const separatePrograms = {
  name: 'separate-programs',
  setup(bundler) {
    bundler.onResolve({ filter: /\.ts$/ }, ({ kind, path, resolveDir }) => {
      if (kind !== 'dynamic-import') return undefined;
      const name = Object.keys(PROGRAMS).find((each) => resolve(PROGRAMS[each]) === resolve(resolveDir, path));
      return name && { path: `./${name}.cjs`, external: true };
    });
  },
};

const shared = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  external: ['better-sqlite3', 'koffi'],
  // ulid's Node build loads node:crypto, which costs a worker's command several milliseconds.
  alias: {
    ulid: './node_modules/ulid/dist/browser/index.js',
    // Its default build loads its parts at run time, where no bundler sees them.
    'jsonc-parser': './node_modules/jsonc-parser/lib/esm/main.js',
  },
  logLevel: 'warning',
};

await Promise.all([
  build({
    ...shared,
    entryPoints: PROGRAMS,
    outdir: 'dist',
    format: 'cjs',
    outExtension: { '.js': '.cjs' },
    define: { 'import.meta.filename': '__filename' },
    supported: { 'dynamic-import': false },
    plugins: [separatePrograms],
  }),
  build({ ...shared, entryPoints: { client: 'src/client/index.ts' }, outdir: 'dist', format: 'esm' }),
]);
chmodSync('dist/saidso.cjs', 0o755);
