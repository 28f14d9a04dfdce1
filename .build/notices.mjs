import { readdirSync, readFileSync } from 'node:fs';

/** The licences of the libraries that these bundled files came from. */
export function noticesFor(files) {
  const folders = new Set(files.flatMap((file) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(file)?.[0] ?? []));
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(`${folder}/package.json`, 'utf8'));
    const file = readdirSync(folder).find((each) => /^licen[cs]e/i.test(each));
    return `=== ${name} ${version}\n\n${file ? readFileSync(`${folder}/${file}`, 'utf8').trim() : license}\n`;
  });
  return `The files in this folder include these libraries.\n\n${notices.join('\n')}`;
}
