// `npm run bench` runs every part; `npm run bench -- baselines sbpl` runs the named ones.
import { cpus, release } from 'node:os';
import { benchBaselines } from './baselines.js';
import { benchFeatures } from './features.js';
import { benchFuzz } from './fuzz.js';
import { benchCommandLine, benchLauncher, benchMatchers } from './interfaces.js';
import { benchOpenSandbox } from './launchers.js';
import { benchSbpl } from './sbpl.js';
import { benchHeap, benchScale, benchStart } from './scale.js';

const PARTS: Record<string, () => Promise<void>> = {
  baselines: benchBaselines,
  launcher: benchLauncher,
  sessions: benchOpenSandbox,
  matchers: benchMatchers,
  start: benchStart,
  cli: benchCommandLine,
  features: benchFeatures,
  sbpl: benchSbpl,
  fuzz: benchFuzz,
  scale: benchScale,
  heap: benchHeap,
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
console.log(
  `Node ${process.version}, Linux ${release()}, ${cpus().length} × ${cpus()[0]?.model}. Times are medians.`,
);
for (const name of names) {
  const part = PARTS[name];
  if (!part) throw new Error(`there is no part ${name}; there are ${Object.keys(PARTS).join(', ')}`);
  await part();
}
