// Puts our entries into a JSON file, and notes what it takes to get the file back as it was.
import type { Node } from 'jsonc-parser';
import { type Addition, add, deepestContainer, findAddition, lineEnd, nodeAt, remove, treeOf } from './json-edit.ts';

export interface JsonTrace {
  added: Addition[];
  /** Containers that we made, or found empty; then `was` is their text. Outer ones come first. */
  containers: { path: string[]; was?: string }[];
  /** What we put after a text that held no object. */
  root?: string;
}

/** An addition whose place already holds another value is `skipped`: the user's choice stands. */
export function mergeJson(
  original: string,
  additions: Addition[],
  source: string,
): { text: string; trace: JsonTrace; skipped: Addition[] } {
  const trace: JsonTrace = { added: [], containers: [] };
  const skipped: Addition[] = [];
  if (!treeOf(original, source)) trace.root = `${/(^|[\r\n])$/.test(original) ? '' : lineEnd(original)}{}${lineEnd(original)}`;
  let text = original + (trace.root ?? '');
  for (const addition of additions) {
    const { path, isItem } = addition;
    const { node, depth } = deepestContainer(text, addition, source);
    if (findAddition(text, addition, source)) continue;
    if (!isItem && nodeAt(text, path, source)) {
      skipped.push(addition);
      continue;
    }
    if (!node.children?.length) trace.containers.push({ path: path.slice(0, depth), was: textOf(text, node) });
    for (let made = depth + 1; made <= path.length - Number(!isItem); made++)
      trace.containers.push({ path: path.slice(0, made) });
    text = add(text, addition, source);
    trace.added.push(addition);
  }
  return { text, trace, skipped };
}

function textOf(text: string, { offset, length }: Node): string {
  return text.slice(offset, offset + length);
}

/** Whatever has been added or changed since stays. */
export function unmergeJson(merged: string, { added, containers, root }: JsonTrace, source: string): string {
  let text = merged;
  for (const addition of added.toReversed()) {
    // Our server goes even if the agent has rewritten its entry.
    const node = addition.path.at(-1) === 'saidso' ? nodeAt(text, addition.path, source) : findAddition(text, addition, source);
    if (node) text = remove(text, node);
  }
  for (const { path, was } of containers.toReversed()) {
    const node = nodeAt(text, path, source);
    if (!node || !/^[[{]\s*[\]}]$/.test(textOf(text, node))) continue;
    text = was === undefined ? remove(text, node) : text.slice(0, node.offset) + was + text.slice(node.offset + node.length);
  }
  return root && text.endsWith(root) && !treeOf(text, source)?.children?.length ? text.slice(0, -root.length) : text;
}
