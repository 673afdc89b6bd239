import { lstatSync } from 'node:fs';
import { snapshot } from '../support/snapshot.js';

/** A snapshot with each change time, but those of directories, in which twins come and go. */
export function recordFiles(directory) {
  return Object.entries(snapshot(directory)).map(([name, state]) => {
    const stats = lstatSync(`${directory}/${name}`, { bigint: true });
    return `${name} ${state} ${stats.isDirectory() ? '' : stats.ctimeNs}`;
  });
}
