import { writeFileSync } from 'node:fs';
import { openRpcDocument, traitsDocument } from '../protocol/openrpc.ts';

writeFileSync('protocol/openrpc.json', `${JSON.stringify(openRpcDocument(), null, 2)}\n`);
writeFileSync('protocol/traits.json', `${JSON.stringify(traitsDocument(), null, 2)}\n`);
