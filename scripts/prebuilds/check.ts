// Checks every file in prebuilds/ without running it.
import { readFileSync, statSync } from 'node:fs';
import { faultsOf } from './faults.js';
import { listParts, PLATFORMS, pathOf } from './platforms.js';

for (const platform of PLATFORMS) {
  for (const part of listParts(platform)) {
    const path = pathOf(platform, part);
    const faults = faultsOf(readFileSync(path), platform, part);
    if (part !== 'addon' && (statSync(path).mode & 0o111) !== 0o111) faults.push('has no run bit');
    console.log(`${path}: ${faults.join('; ') || 'ok'}`);
    if (faults.length > 0) process.exitCode = 1;
  }
}
