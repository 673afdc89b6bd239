// Tells where a change would leave a copy in an overlay's upper directory, which then hides the file beneath.
import { readFileSync } from 'node:fs';
import { Trait } from '../../abi.js';
import { parseMountinfo } from '../../policy/command/mountinfo.js';
import { attemptRead } from '../../routes/launcher/host.js';
import { decodePath } from '../../support/path-bytes.js';
import type { Target } from './target.js';

/** bwrap's `--tmp-overlay` has this in a tmpfs. No other upper directory is known to go with the sandbox. */
const THROWAWAY_UPPER = /^\/tmp-overlay-upper-\d+$/;

export function mayKeepCopies(
  { storage, mount, object, parent }: Target,
  hostPid: number | undefined,
): boolean {
  if (!mount) return ((object.traits | parent.traits) & Trait.overlay) !== 0;
  if (storage !== 'overlay' || mount.readOnly) return false;
  const lines = attemptRead(() => parseMountinfo(decodePath(readFileSync(`/proc/${hostPid}/mountinfo`))));
  const uppers = lines?.flatMap(({ path, type, upper = '' }) =>
    path === mount.path && type === mount.type ? upper : [],
  );
  return !uppers?.length || !uppers.every((upper) => THROWAWAY_UPPER.test(upper));
}
