import { writeFileSync } from 'node:fs';
import { openRpcDocument, traitsDocument } from '../protocol/openrpc.ts';
import { planSchema } from '../src/plans/keys.ts';

writeFileSync('protocol/openrpc.json', `${JSON.stringify(openRpcDocument(), null, 2)}\n`);
writeFileSync('protocol/traits.json', `${JSON.stringify(traitsDocument(), null, 2)}\n`);
writeFileSync('protocol/plan.schema.json', `${JSON.stringify(planSchema(), null, 2)}\n`);
