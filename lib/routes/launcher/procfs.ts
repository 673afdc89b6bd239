import type { Asking } from '../route.js';
import type { SandboxView } from '../sandbox.js';
import { locate } from './identity.js';
import { remember } from './remember.js';

const PROC_ROOT_INODE = 1n;

/** Where the sandbox has a whole procfs. Launchers also mount parts of one, such as /proc/sys. */
export const findProcMounts = remember<void, string[]>(function* ({ mounts }: SandboxView): Asking<string[]> {
  const paths = mounts?.mounts.filter(({ type }) => type === 'proc').map(({ path }) => path) ?? ['/proc'];
  const answers = yield paths.map((path) => locate(path));
  return paths.filter((_, index) => {
    const answer = answers[index];
    return answer?.outcome === 'unknown' || answer?.object.inode === PROC_ROOT_INODE;
  });
});
