import { join } from 'node:path';

/** The code under test: the bubblewrap command line that an application puts before an untrusted program. */
export function sandboxCommand({ home, project }) {
  return [
    ['bwrap', '--unshare-all', '--die-with-parent'],
    // Without these, a sandbox that root starts could unmount the covers below.
    ['--unshare-user', '--cap-drop', 'ALL'],
    ['--ro-bind', '/', '/'],
    ['--dev', '/dev'],
    ['--proc', '/proc'],
    ['--bind', project, project],
    ['--tmpfs', join(home, '.ssh')],
    ['--dev-bind', '/dev/null', join(project, '.env')],
  ].flat();
}
