// What the kernel and the filters say to the calls that undo a mount. Each is asked once for a sandbox.
import type { Mount } from '../../policy/command/mount-table.js';
import type { Kernel } from '../../policy/policy.js';
import { readVersion } from '../../policy/seccomp/container.js';
import { syscallNumber } from '../../policy/seccomp/syscalls.js';
import { askOne } from '../asking.js';
import type { Asking } from '../route.js';
import type { Answer, SandboxView, Start } from '../sandbox.js';
import { locate } from './identity.js';
import { remember } from './remember.js';

const MS_BIND = 0x1000n;
const OPEN_TREE_CLONE = 1n;
const FIRST_WITH_OPEN_TREE_ATTR = readVersion('6.15');

/** With the flags that a filter might go by. */
const ARGUMENTS = {
  mount: [0n, 0n, 0n, MS_BIND],
  umount2: [],
  open_tree: [0n, 0n, OPEN_TREE_CLONE],
  open_tree_attr: [0n, 0n, OPEN_TREE_CLONE],
  mount_setattr: [],
  move_mount: [],
} as const;

type MountCall = keyof typeof ARGUMENTS;

const askOfMount = (kind: 'unmount' | 'remount') =>
  remember<Mount, Pick<Answer, 'outcome' | 'errno'>>(function* ({ mounts }, mount) {
    // A path names only the mount on top.
    if (mounts?.findBacking(mount.path).mount !== mount) return { outcome: 'unknown', errno: 0 };
    return yield* askOne({ kind, path: mount.path });
  });

export const askUnmount = askOfMount('unmount');
export const askRemount = askOfMount('remount');

const askOfCopy = (writable: boolean) =>
  remember<string, boolean>(function* (_view, directory) {
    return (yield* askOne(locate('.', startInCopy(directory, writable)))).outcome === 'allowed';
  });
const copiers = { plain: askOfCopy(false), writable: askOfCopy(true) };

/** Whether the kernel gives a copy of a directory's mount that has no covers. A seccomp policy is not asked. */
export function canCopy(view: SandboxView, directory: string, writable: boolean): Asking<boolean> {
  return (writable ? copiers.writable : copiers.plain)(view, directory);
}

export function startInCopy(uncovered: string, writable: boolean): Start {
  return writable ? { uncovered, writable } : { uncovered };
}

const askFilters = remember<Kernel, ReadonlySet<MountCall>>(function* (_view, { arch, release }) {
  const names = (Object.keys(ARGUMENTS) as MountCall[]).filter(
    (name) => name !== 'open_tree_attr' || readVersion(release) >= FIRST_WITH_OPEN_TREE_ATTR,
  );
  const answers = yield names.map((name) => ({
    kind: 'syscall',
    entry: 'native',
    number: syscallNumber(name, arch) as number,
    args: ARGUMENTS[name],
  }));
  return new Set(names.filter((_, index) => answers[index]?.outcome !== 'refused'));
});

/** Those that no filter is known to refuse. `open_tree_attr` does the work of `open_tree` and `mount_setattr`. */
export function listPassingCalls(view: SandboxView, kernel: Kernel): Asking<ReadonlySet<MountCall>> {
  return askFilters(view, kernel);
}
