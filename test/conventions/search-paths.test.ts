import { execFileSync } from 'node:child_process';
import { cpSync, mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { test as base, expect } from 'vitest';
import { withOwnSearchPaths } from '../../src/conventions/search-paths.ts';
import { need } from '../support/programs.ts';

/** Both checkouts have `bin`, and a Python package that knows which checkout it is in. Only the user's has `built`. */
const test = base.extend({
  async scene({ task, skip }, use) {
    const top = realpathSync(mkdtempSync(join(tmpdir(), 'saidso-paths-')));
    const [user, own] = [join(top, 'repo'), join(top, 'own')];
    for (const [name, checkout] of Object.entries({ user, own })) {
      for (const folder of ['bin', 'src/app']) mkdirSync(join(checkout, folder), { recursive: true });
      writeFileSync(join(checkout, 'src/app/__init__.py'), `print('${name}')`);
    }
    mkdirSync(join(user, 'built'));
    /** Makes a virtualenv with these files in its site-packages, and returns that folder. */
    function virtualenv(path, files) {
      execFileSync(need({ task, skip }, 'python3'), ['-m', 'venv', '--without-pip', path]);
      const site = join(path, 'lib', readdirSync(join(path, 'lib'))[0], 'site-packages');
      for (const [name, text] of Object.entries(files)) writeFileSync(join(site, name), text);
      return site;
    }
    const repoint = (env, options = {}) => withOwnSearchPaths(env, { user, own }, options);
    const imported = (env, python = 'python') =>
      execFileSync(python, ['-c', 'import app'], { env, cwd: top, encoding: 'utf8' }).trim();
    await use({ top, user, own, virtualenv, repoint, imported });
    rmSync(top, { recursive: true });
  },
});

test("an entry in the user's checkout moves if the place exists", ({ scene: { top, user, own, repoint } }) => {
  symlinkSync(user, join(top, 'alias'));
  symlinkSync(join(user, 'bin'), join(top, 'tools'));
  mkdirSync(`${user}-other/bin`, { recursive: true });
  const kept = `${user}/built::bin:${user}-other/bin:${user}/../repo-other:${own}/bin`;
  const env = Object.freeze({
    PATH: `${user}/bin:${top}/alias/bin:${top}/tools:${kept}`,
    NODE_PATH: `${user}/`,
    CLASSPATH: `${user}/bin/*`,
    PERL5LIB: `${user}/src`,
    GEM_HOME: `${user}/src`,
    PLUGIN_PATH: `${user}/src:${user}/bin`,
    DB_PATH: `sqlite://${user}/src`,
    PROJECT: user,
  });
  expect(repoint(env)).toEqual({
    ...env,
    PATH: `${own}/bin:${own}/bin:${own}/bin:${kept}`,
    NODE_PATH: `${own}/`,
    CLASSPATH: `${own}/bin/*`,
    PERL5LIB: `${own}/src`,
    GEM_HOME: `${own}/src`,
    PLUGIN_PATH: `${own}/src:${own}/bin`,
  });
});

test("an entry in the own checkout stays, even if that is inside the user's", ({ scene: { top, user } }) => {
  const own = join(user, 'built');
  mkdirSync(join(own, 'built'));
  symlinkSync(user, join(top, 'alias'));
  const env = { PATH: `${own}:${own}/:${top}/alias/built` };
  expect(withOwnSearchPaths(env, { user, own })).toEqual(env);
});

test('before the set-up, a list gets the missing place in front, and a single path does not', ({ scene }) => {
  const { user, own, repoint } = scene;
  const env = { PATH: `/bin:${user}/built:${user}/bin`, VIRTUAL_ENV: `${user}/built`, DB_PATH: `${user}/built` };
  const before = repoint(env, { isBeforeSetup: true });
  expect(before).toEqual({ ...env, PATH: `/bin:${own}/built:${user}/built:${own}/bin` });
  expect(repoint(before, { isBeforeSetup: true })).toEqual(before);
});

test.for(['repo/.venv', 'elsewhere'])('an editable install in %s imports the own checkout', (name, { scene }) => {
  const { top, user, own, virtualenv, repoint, imported } = scene;
  const venv = join(top, name);
  virtualenv(venv, { 'app.pth': `# a comment\nimport os\n\n./a.egg\n${user}/src\r\n${top}\n` });
  const env = { PATH: `${venv}/bin`, PYTHONPATH: top };
  expect([imported(env), imported(repoint(env))]).toEqual(['user', 'own']);
  expect(repoint(repoint(env)).PYTHONPATH).toBe(`${own}/src:${top}`);
  for (const variable of ['VIRTUAL_ENV', 'CONDA_PREFIX']) expect(repoint({ [variable]: venv }).PYTHONPATH).toBe(`${own}/src`);
});

test('a copy of .venv imports the own checkout, though it is not active', ({ scene }) => {
  const { user, own, virtualenv, repoint, imported } = scene;
  virtualenv(`${user}/.venv`, { 'app.pth': `${user}/src` });
  cpSync(`${user}/.venv`, `${own}/.venv`, { recursive: true, verbatimSymlinks: true });
  const python = `${own}/.venv/bin/python`;
  expect([imported({}, python), imported(repoint({}), python)]).toEqual(['user', 'own']);
});

test("setuptools' finders and egg-links are read", ({ scene: { top, user, own, virtualenv, repoint } }) => {
  virtualenv(`${top}/venv`, {
    '__editable___a_1_0_finder.py': `import sys\nMAPPING: dict[str, str] = {'app': '${user}/src/app', 'ns.b': "${user}/it's/ns/b"}\n`,
    '__editable___b_1_0_finder.py': `MAPPING = {'single': '${user}/single', 'renamed': '${user}/lib/code'}\n`,
    'c.egg-link': `${user}/old\n../`,
  });
  expect(repoint({ VIRTUAL_ENV: `${top}/venv` }).PYTHONPATH).toBe(`${own}/src:${own}/it's:${own}:${own}/old`);
});

test('nothing odd makes it throw', ({ scene: { top, user, virtualenv, repoint } }) => {
  const site = virtualenv(`${top}/venv`, {
    'binary.pth': Buffer.of(0, 255, 10, 47, 0),
    '__editable___x_finder.py': "MAPPING = {'",
  });
  mkdirSync(join(site, 'folder.pth'));
  execFileSync('mkfifo', [join(site, 'pipe.pth')]);
  symlinkSync('loop', join(top, 'loop'));
  const piece = fc.oneof(
    fc.string(),
    fc.constantFrom(user, `${top}/venv`, `${top}/loop`, ':', '/', '\0', '..', '/x'.repeat(5000)),
  );
  const value = fc.array(piece, { maxLength: 4 }).map((pieces) => pieces.join(''));
  const env = fc.record({ PATH: value, PYTHONPATH: value, VIRTUAL_ENV: value, X_PATH: value });
  expect(repoint({ VIRTUAL_ENV: `${top}/venv` })).toEqual({ VIRTUAL_ENV: `${top}/venv` });
  fc.assert(
    fc.property(env, fc.boolean(), (variables, isBeforeSetup) => 'PATH' in repoint(variables, { isBeforeSetup })),
    { seed: 6 },
  );
});
