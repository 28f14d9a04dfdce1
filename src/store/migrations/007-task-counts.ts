export const taskCounts = `
-- The store keeps taskCounts itself, because these made a change to a whole plan quadratic.
DROP TRIGGER new_tasks_are_counted;
DROP TRIGGER moved_tasks_are_counted;
`;
