// Builds dist/. Each program is one file, so that a worker's command loads only what it runs.
import { chmodSync, readFileSync, writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { setFlagsFromString } from 'node:v8';
import { Script } from 'node:vm';
import { build } from 'esbuild';
import { noticesFor } from './notices.mjs';

const PROGRAMS = {
  saidso: 'src/cli/boot.ts',
  mcp: 'src/agents/mcp/server.ts',
  shell: 'src/agents/hook/shell.ts',
  gate: 'src/process/latch.ts',
  'stand-in': 'src/cli/demo/stand-in.ts',
  'plan-reader': 'src/plans/reader.ts',
};

/** Each is a function, which src/cli/boot.ts compiles from saved bytecode and calls. */
const COMPILED = { main: 'src/cli/main.ts', verbs: 'src/cli/all-verbs.ts', daemon: 'src/daemon/serve.ts' };

const PAGE = 'src/cli/page/page.ts';

/** Turns `import()` of another program into a load of that program's file. */
const separatePrograms = {
  name: 'separate-programs',
  setup(bundler) {
    bundler.onResolve({ filter: /\.ts$/ }, ({ kind, path, resolveDir }) => {
      if (kind !== 'dynamic-import') return undefined;
      if (resolve(resolveDir, path) === resolve(PAGE)) return { path: './page.cjs', external: true };
      const [name] =
        Object.entries({ ...PROGRAMS, ...COMPILED }).find(([, source]) => resolve(source) === resolve(resolveDir, path)) ?? [];
      return name && { path: `./${name}.cjs`, external: true };
    });
  },
};

/** These take longer to load than Node takes to start, and most commands print nothing that needs them. Each loads at its first call. */
const LAZY = { 'string-width': 'default', 'cli-truncate': 'default', 'log-update': 'createLogUpdate' };

const lazyLibraries = {
  name: 'lazy-libraries',
  setup(bundler) {
    bundler.onResolve({ filter: new RegExp(`^(${Object.keys(LAZY).join('|')})$`) }, ({ path, importer }) =>
      importer.startsWith(resolve('src')) ? { path, namespace: 'lazy' } : undefined,
    );
    bundler.onLoad({ filter: /./, namespace: 'lazy' }, ({ path }) => ({
      contents: `const call = (...values) => require('${path}').${LAZY[path]}(...values); export { call as ${LAZY[path]} };`,
      resolveDir: '.',
    }));
  },
};

const shared = {
  bundle: true,
  platform: 'node',
  target: 'node20.19',
  external: ['koffi'],
  // ulid's Node build loads node:crypto, which costs a worker's command several milliseconds.
  alias: {
    ulid: './node_modules/ulid/dist/browser/index.js',
    // Its default build loads its parts at run time, where no bundler sees them.
    'jsonc-parser': './node_modules/jsonc-parser/lib/esm/main.js',
    // Its Node build reads process.env for every token, and keeps the parts that go unused.
    yaml: './node_modules/yaml/browser/index.js',
  },
  outdir: 'dist',
  metafile: true,
  logLevel: 'warning',
};

const program = {
  ...shared,
  format: 'cjs',
  outExtension: { '.js': '.cjs' },
  define: { 'import.meta.filename': '__filename' },
  supported: { 'dynamic-import': false },
  minifyWhitespace: true,
  lineLimit: 500,
  plugins: [separatePrograms, lazyLibraries],
};

/** Ink draws only its last frame where CI is set, terminal or not, and can load React's debugger. */
const plainInk = {
  name: 'plain-ink',
  setup(bundler) {
    bundler.onResolve({ filter: /^(is-in-ci|\.\/devtools\.js)$/ }, ({ path }) => ({ path, namespace: 'nothing' }));
    bundler.onLoad({ filter: /./, namespace: 'nothing' }, () => ({ contents: 'export default false' }));
  },
};

// Ink awaits at its top level, so this one is an ES module.
const page = {
  ...shared,
  entryPoints: { page: PAGE },
  format: 'esm',
  define: { 'process.env.NODE_ENV': '"production"' },
  banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  minify: true,
  lineLimit: 500,
  plugins: [plainInk],
};

function bytecodeOf(path) {
  // Every function is compiled now. The flag goes back first, because bytecode is taken only under the flags that it records.
  setFlagsFromString('--no-lazy');
  const source = readFileSync(path);
  const script = new Script(source.toString(), { filename: path });
  setFlagsFromString('--lazy');
  // src/cli/bytecode.ts reads this.
  const origin = `${process.version} ${process.arch} ${source.length}\n`;
  return Buffer.concat([Buffer.from(origin), source, script.createCachedData()]);
}

const builds = await Promise.all([
  build({ ...program, entryPoints: PROGRAMS }),
  build({
    ...program,
    entryPoints: COMPILED,
    banner: { js: '(function (require, __filename, module) {' },
    footer: { js: '})' },
  }),
  build({ ...shared, entryPoints: { client: 'src/client/index.ts' }, format: 'esm' }),
  build(page),
]);
writeFileSync('dist/page.cjs', "exports.showPage = async (...args) => (await import('./page.js')).showPage(...args);\n");
for (const name of Object.keys(COMPILED)) writeFileSync(`dist/${name}.bytecode`, bytecodeOf(`dist/${name}.cjs`));
writeFileSync('dist/NOTICES.txt', noticesFor(builds.flatMap(({ metafile }) => Object.keys(metafile.inputs))));
chmodSync('dist/saidso.cjs', 0o755);
