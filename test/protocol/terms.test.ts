import { expect, test } from 'vitest';
import { METHODS } from '../../protocol/methods.ts';
import { EVERY_SCOPE, START, termsIn, WORK } from '../../protocol/terms.ts';
import { toolOf } from '../../src/agents/mcp/tools.ts';
import { ALL_VERBS } from '../../src/cli/all-verbs.ts';
import { planSchema, TASK_KEYS } from '../../src/plans/keys.ts';

test.for([
  ['start', 'start', START],
  ['task add', 'task_add', EVERY_SCOPE],
  ['dispatch', 'dispatch', ['attempt']],
  ['retry', 'retry', WORK],
  ['task retry', 'task_retry', WORK],
])('each option of %s is a flag, a param and a parameter of its MCP tool', ([verb, method, scopes]) => {
  const { options } = ALL_VERBS.find(({ name }) => name === verb);
  for (const [name, { key, form, help }] of termsIn(scopes)) {
    if (form !== 'words') expect(options[key].help).toContain(help);
    expect(METHODS[method].params.shape).toHaveProperty(name);
    expect(toolOf(method).inputSchema.properties[name].description).toContain(help);
  }
});

test("each option is a key of a plan, and is in the editors' schema", () => {
  const schema = JSON.stringify(planSchema());
  for (const [name, { key }] of termsIn(EVERY_SCOPE)) {
    expect(TASK_KEYS.get(key).field).toBe(name);
    expect(schema).toContain(`"${key}":`);
  }
});
