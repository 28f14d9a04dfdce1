// Shell completions, generated from the verbs so that they cannot fall behind.
import { headlineOf } from './help.ts';

import { GLOBAL_OPTIONS, type Option } from './syntax.ts';
import type { Verb } from './verb.ts';

const SHELLS = { bash, zsh, fish };

const PATH_VALUES = ['PATH', 'DIR'];

function optionsOf(verb: Verb): [string, Option][] {
  return Object.entries({ ...verb.options, ...GLOBAL_OPTIONS });
}

/** The words of a placeholder such as succeeded|failed. */
function choicesOf(placeholder: string | undefined): string[] {
  return placeholder?.includes('|') ? placeholder.replace(/[[\]]/g, '').split('|') : [];
}

/** The words that can come next, by what has been typed: nothing, a verb, or the first word of a two-word verb. */
function wordsAfter(verbs: Verb[]): Map<string, Set<string>> {
  const following = new Map<string, Set<string>>();
  const add = (before: string, word: string): unknown => following.set(before, (following.get(before) ?? new Set()).add(word));
  for (const { name, operands } of verbs) {
    const [first = '', second] = name.split(' ');
    add('', first);
    for (const word of second ? [second] : choicesOf(operands[0])) add(first, word);
  }
  return following;
}

/** Shell code for bash and zsh that sets `choices` from `typed`, the words before the cursor. */
function caseTable(verbs: Verb[]): string {
  const values = verbs.flatMap((verb) =>
    optionsOf(verb).flatMap(([flag, { value }]) =>
      choicesOf(value).length > 0 ? `"${verb.name}"*" --${flag}") choices="${choicesOf(value).join(' ')}" ;;` : [],
    ),
  );
  const words = [...wordsAfter(verbs)].map(([before, after]) => `"${before}") choices="${[...after].join(' ')}" ;;`);
  const flags = verbs.map(
    (verb) =>
      `"${verb.name}" | "${verb.name} "*) flags="${optionsOf(verb)
        .map(([flag]) => `--${flag}`)
        .join(' ')}" ;;`,
  );
  const block = (arms: string[]): string =>
    `  case "$typed" in\n${['*" --" | *" -- "*) ;;', ...arms].map((arm) => `    ${arm}\n`).join('')}  esac\n`;
  return `${block([...values, ...words])}${block(flags)}  case "$current" in -*) choices="$flags" ;; esac`;
}

function bash(verbs: Verb[]): string {
  return `_saidso() {
  local IFS=$' \\t\\n'
  local typed="\${COMP_WORDS[*]:1:COMP_CWORD-1}" current="\${COMP_WORDS[COMP_CWORD]}" choices= flags=
${caseTable(verbs)}
  COMPREPLY=($(compgen -W "$choices" -- "$current"))
}
complete -o default -F _saidso saidso`;
}

function zsh(verbs: Verb[]): string {
  return `#compdef saidso
_saidso() {
  local typed="\${words[2,CURRENT-1]}" current="\${words[CURRENT]}" choices= flags=
${caseTable(verbs)}
  if [[ -n "$choices" ]]; then compadd -- \${=choices}; else _files; fi
}
if [[ "\${funcstack[1]}" = _saidso ]]; then _saidso "$@"; else compdef _saidso saidso; fi`;
}

function fish(verbs: Verb[]): string {
  const quoted = (text: string): string => `'${text.replace(/['\\]/g, '\\$&')}'`;
  const words = [...wordsAfter(verbs)].flatMap(([before, after]) =>
    [...after].map((word) => {
      const verb = verbs.find(({ name }) => name === `${before} ${word}`.trim());
      return `complete -c saidso -f -n ${quoted(`__saidso_typed "${before}"`)} -a ${word}${verb ? ` -d ${quoted(headlineOf(verb))}` : ''}`;
    }),
  );
  const flags = verbs.flatMap((verb) =>
    optionsOf(verb).map(([flag, { value, help }]) => {
      const takes =
        value === undefined ? '' : PATH_VALUES.includes(value) ? ' -r' : ` -x -a ${quoted(choicesOf(value).join(' '))}`;
      return `complete -c saidso -n ${quoted(`__saidso_typed "${verb.name}( .*)?"`)} -l ${flag}${takes} -d ${quoted(help)}`;
    }),
  );
  const typed =
    'function __saidso_typed\n  set -l words (commandline -opc)\n  string match -qr -- "^$argv\\$" "$words[2..]"\nend';
  return [typed, ...words, ...flags].join('\n');
}

export function completionVerb(verbs: () => Verb[]): Verb {
  return {
    name: 'completion',
    summary: 'Print the completion script for a shell',
    operands: ['bash|zsh|fish'],
    options: {},
    example: 'saidso completion fish > ~/.config/fish/completions/saidso.fish',
    async run(args) {
      const shell = args.operand(0).toLowerCase();
      if (!Object.hasOwn(SHELLS, shell))
        throw args.usageError(`There are completions for bash, zsh and fish, and none for ${shell}.`);
      args.print({ script: SHELLS[shell as keyof typeof SHELLS](verbs()) }, ({ script }) => script);
    },
  };
}
