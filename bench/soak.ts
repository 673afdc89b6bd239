// `npm run soak` makes 100,000 runs; `npm run soak -- 3000` is the short form. It exits with 1 on any fault.
import { endure } from './soak/endurance.js';
import { injectFaults } from './soak/faults.js';
import { endureSession, injectSessionFaults } from './soak/sessions.js';

const runs = Number(process.argv[2] ?? 100_000);
await endure(runs);
await injectFaults(Math.max(60, Math.round(runs / 150)));
await endureSession(Math.round(runs / 5));
await injectSessionFaults(Math.max(44, Math.round(runs / 300)));
