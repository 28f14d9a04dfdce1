import { writeFileSync } from 'node:fs';
import { openRpcDocument } from '../protocol/openrpc.ts';

writeFileSync('protocol/openrpc.json', `${JSON.stringify(openRpcDocument(), null, 2)}\n`);
