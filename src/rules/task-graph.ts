// Puts tasks in an order in which they can run, or finds why there is none.

export interface Node {
  after: readonly string[];
}

/** `nth` is the index of the offending name in the task's `after`. */
export type Flaw = { task: string; nth: number } & ({ is: 'unknown'; name: string } | { is: 'cycle'; names: string[] });

/**
 * Sorts the named tasks and all their dependencies topologically. `find` looks up any task by name. Uses an explicit stack,
 * because a chain of tasks can be deeper than the call stack.
 */
export function orderOf(names: Iterable<string>, find: (name: string) => Node | undefined): string[] | Flaw {
  const placed = new Set<string>();
  const path: { task: string; node: Node; nth: number }[] = [];
  const onPath = new Set<string>();
  const enter = (task: string, node: Node): void => {
    path.push({ task, node, nth: 0 });
    onPath.add(task);
  };
  for (const first of names) {
    if (!placed.has(first)) enter(first, find(first) as Node);
    for (let step = path.at(-1); step; step = path.at(-1)) {
      const { task, node, nth } = step;
      const name = node.after[nth];
      if (name === undefined) {
        placed.add(task);
        onPath.delete(task);
        path.pop();
      } else if (onPath.has(name)) {
        const cycle = path.slice(path.findIndex((each) => each.task === name));
        return { is: 'cycle', task, nth, names: [task, ...cycle.map((each) => each.task)] };
      } else if (placed.has(name)) {
        step.nth++;
      } else {
        const before = find(name);
        if (!before) return { is: 'unknown', task, nth, name };
        enter(name, before);
      }
    }
  }
  return [...placed];
}
