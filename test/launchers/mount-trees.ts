// Random bwrap command lines over a fixture of marked files.
import { basename, join } from 'node:path';
import fc from 'fast-check';
import { fixture } from '../../lib/index.js';

export const DIRECTORIES = ['.', 'a', 'a/b c', 'a/b c/é', 'keys', 'keys/old', 'w\\ x', 'w\\ x/a'];
/** Each directory has a `file`, so that one bound over another has the same names. */
export const FILES = DIRECTORIES.flatMap((directory) =>
  ['file', '.env 1'].map((name) => join(directory, name)),
);
/** Links on the host, and the files that they lead to. */
export const LINKS = { 'a/to-keys/file': 'keys/file', 'w\\ x/shortcut': 'a/b c/.env 1' };

export const mark = (name) => `mark-${Buffer.from(name).toString('hex')}-end`;

/** Every file holds its mark, and every directory has an empty file that is named by its mark. */
export const makeFiles = () =>
  fixture({
    tree: {
      ...Object.fromEntries(FILES.map((name) => [name, mark(name)])),
      ...Object.fromEntries(DIRECTORIES.map((name) => [join(name, mark(name)), ''])),
      'a/to-keys': fixture.symlink('../keys'),
      'w\\ x/shortcut': fixture.symlink('../a/b c/.env 1'),
    },
    blank: '',
    work: {},
  });

const KINDS = [
  'bind',
  'bind',
  'rebind',
  'swap',
  'file',
  'tmpfs',
  'null',
  'blank',
  'remount',
  'link',
  'overlay',
];

export const mountTrees = fc.array(
  fc.record({
    kind: fc.constantFrom(...KINDS),
    directory: fc.constantFrom(...DIRECTORIES),
    other: fc.constantFrom(...DIRECTORIES),
    readOnly: fc.boolean(),
    atOwnPath: fc.boolean(),
    choice: fc.nat(999),
  }),
  { minLength: 2, maxLength: 9, size: 'max' },
);

const isWithin = (name, directory) => directory === '.' || `${name}/`.startsWith(`${directory}/`);

/** bwrap's arguments. Nothing outside `files` is mounted, but for /dev/null. */
export function spellMounts(mounts, files) {
  const host = (name) => files.path('tree', name);
  /** The mounts so far that show a directory of the fixture. Covers are aimed into them. */
  const views = [];
  let hasUpper = false;
  return mounts.flatMap(({ kind, directory, other, readOnly, atOwnPath, choice }, index) => {
    const bind = readOnly ? '--ro-bind' : '--bind';
    const fresh = (name) => (atOwnPath ? host(name) : `/mnt ${index}/${basename(name)}`);
    const show = (path, name) => views.push({ path, name }) && path;
    const aim = (names) => {
      const view = views[choice % views.length];
      const within = names.filter((name) => isWithin(name, view.name));
      const name = within[(choice >> 2) % within.length];
      return { name, path: join(view.path, view.name === '.' ? name : name.slice(view.name.length)) };
    };
    if (kind === 'bind' || (views.length === 0 && kind !== 'overlay')) {
      return [bind, host(directory), show(fresh(directory), directory)];
    }
    switch (kind) {
      case 'rebind': {
        const { name, path } = aim(choice % 3 ? DIRECTORIES : FILES);
        return [bind, host(name), path];
      }
      case 'swap':
        return [bind, host(directory), show(aim(DIRECTORIES).path, directory)];
      case 'file':
        return [bind, host(join(directory, 'file')), atOwnPath ? aim(FILES).path : `/file ${index}`];
      case 'tmpfs':
        return ['--tmpfs', aim(DIRECTORIES).path];
      case 'null':
        return [readOnly ? '--ro-bind' : '--dev-bind', '/dev/null', aim(FILES).path];
      case 'blank':
        return [bind, files.path('blank'), aim(FILES).path];
      case 'remount':
        return ['--remount-ro', views[choice % views.length].path];
      case 'link':
        return ['--symlink', aim(DIRECTORIES).path, atOwnPath ? host(other) : `/link ${index}`];
      default: {
        const lower = ['--overlay-src', host(directory)];
        const path = show(fresh(directory), directory);
        if (isWithin(directory, other) || isWithin(other, directory))
          return [...lower, '--tmp-overlay', path];
        if (readOnly || hasUpper) return [...lower, '--overlay-src', host(other), '--ro-overlay', path];
        hasUpper = true;
        return [...lower, '--overlay', host(other), files.path('work'), path];
      }
    }
  });
}
