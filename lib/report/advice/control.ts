// Unlike the other advice, this looks at the host, so it belongs to the moment of the run.
import { accessSync, existsSync, constants as fs, readFileSync } from 'node:fs';
import { constants as os } from 'node:os';
import type { Access, Action } from '../../specimen/access.js';
import { parentDirectory } from '../../support/paths.js';

const { EACCES, EPERM } = os.errno;

/** What the modes must grant, on the target or on the directory that holds it. */
const ON_TARGET: Readonly<Partial<Record<Action, number>>> = {
  read: fs.R_OK,
  access: fs.R_OK,
  list: fs.R_OK,
  ioctl: fs.R_OK,
  write: fs.W_OK,
  create: fs.W_OK,
  truncate: fs.W_OK,
  connectUnix: fs.W_OK,
  exec: fs.X_OK,
};
const IN_DIRECTORY: readonly Action[] = ['create', 'mkdir', 'symlink', 'mknod', 'unlink', 'rmdir'];

/** What refuses an access even without the policy, as a clause. `hostPath` is the control's, if it differs. */
export function explainRefusedControl(access: Access, errno: number, hostPath?: string): string | undefined {
  if (errno !== EACCES && errno !== EPERM) return undefined;
  const path = hostPath ?? ('path' in access && access.path.startsWith('/') ? access.path : undefined);
  const refusing =
    errno === EACCES && path !== undefined ? findRefusingModes(access.action, path) : undefined;
  if (refusing) return `the modes of ${refusing}, or of a directory above it, refuse this user`;
  return isSandboxed()
    ? 'this process is itself in a sandbox, and that outer sandbox may be what refuses it'
    : undefined;
}

/** The entry whose modes decide an action on a path, and what they must grant, as `access` takes it. */
export function findNeededMode(action: Action, path: string): { path: string; mode: number | undefined } {
  const inDirectory = IN_DIRECTORY.includes(action) && !(action === 'create' && existsSync(path));
  return inDirectory
    ? { path: parentDirectory(path), mode: fs.W_OK | fs.X_OK }
    : { path, mode: ON_TARGET[action] };
}

/** Landlock does not govern `access`, so this asks about the modes alone. */
function findRefusingModes(action: Action, path: string): string | undefined {
  const needed = findNeededMode(action, path);
  try {
    accessSync(needed.path, needed.mode);
    return undefined;
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EACCES' ? needed.path : undefined;
  }
}

/** Nothing shows a Landlock domain, but whoever makes one sets no_new_privs, and it may hide /proc. */
function isSandboxed(): boolean {
  try {
    return /^(NoNewPrivs|Seccomp):\s*[1-9]/m.test(readFileSync('/proc/self/status', 'utf8'));
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === 'EACCES';
  }
}
