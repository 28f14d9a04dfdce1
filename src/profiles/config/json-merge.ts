// Adds saidso's entries to a JSON file, and records what is needed to undo that.
import type { Node } from 'jsonc-parser';
import { type Addition, add, deepestContainer, findAddition, lineEnd, nodeAt, remove, treeOf } from './json-edit.ts';

export interface JsonUndoRecord {
  added: Addition[];
  /** The containers that the merge created or found empty, outermost first. `was` is the original text of an empty one. */
  containers: { path: string[]; was?: string }[];
  /** The text that the merge appended to a file that held no object. */
  root?: string;
}

/** An addition is `skipped` if its path already holds another value, because the user's choice wins. */
export function mergeJson(
  original: string,
  additions: Addition[],
  source: string,
): { text: string; trace: JsonUndoRecord; skipped: Addition[] } {
  const trace: JsonUndoRecord = { added: [], containers: [] };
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

/** Undoes a merge, and keeps whatever has been added or changed since. */
export function unmergeJson(merged: string, { added, containers, root }: JsonUndoRecord, source: string): string {
  let text = merged;
  for (const addition of added.toReversed()) {
    // Remove saidso's MCP server even if the agent has rewritten the entry.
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
