// npm run generate: writes the files that are derived from the declarations in protocol/ and src/cli/.
import { readFileSync, writeFileSync } from 'node:fs';
import { openRpcDocument, traitsDocument } from '../protocol/openrpc.ts';
import { planSchema } from '../src/plans/keys.ts';
import { fillReference } from './reference.mjs';

writeFileSync('protocol/openrpc.json', `${JSON.stringify(openRpcDocument(), null, 2)}\n`);
writeFileSync('protocol/traits.json', `${JSON.stringify(traitsDocument(), null, 2)}\n`);
writeFileSync('protocol/plan.schema.json', `${JSON.stringify(planSchema(), null, 2)}\n`);
writeFileSync('docs/reference.md', fillReference(readFileSync('docs/reference.md', 'utf8')));
