/** Quotes a text as one shell word, for the commands that we suggest and the scripts that we write. */
export function quote(word: string): string {
  return /^[\p{L}\p{N}_@%+:,./-]+$/u.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
