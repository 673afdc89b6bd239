// Entries that no program can rename or replace, whatever its policy allows.
import {
  beneath,
  type Language,
  literal,
  minus,
  NAME,
  or,
  sequence,
  within,
} from '../../policy/sets/index.js';

/** On a Mac, these trees belong to root or are sealed. */
const SYSTEM_TREES = [
  '/System',
  '/Library',
  '/bin',
  '/sbin',
  '/private/etc',
  '/private/var/db',
  '/private/var/run',
  '/private/var/log',
  '/usr/bin',
  '/usr/sbin',
  '/usr/lib',
  '/usr/libexec',
  '/usr/share',
  '/proc',
  '/sys',
];
/** Root owns these directories, though a user may own what lies in their entries. */
const SYSTEM_DIRECTORIES = ['', '/private', '/private/var', '/usr', '/Users', '/home', '/Volumes'];

/** `fixture()` hides its root in a second directory, which stands for the temporary directory itself. */
const FIXTURE_COVER = /\/policywitness-\w{6}$/;
const FIXTURE_ROOT = /^\/policywitness-\w{6}(\/|$)/;

let fixedOnMac: Language | undefined;

/** The names that an ordinary user of a Mac can neither make nor remove, as a Mac spells them. */
export function listFixedOnMac(): Language {
  const entry = (directory: Language): Language => sequence(directory, literal('/'), NAME);
  const folders = entry(literal('/private/var/folders'));
  fixedOnMac ??= or([
    literal('/'),
    ...SYSTEM_TREES.map((tree) => within(tree, true)),
    // On Linux, a project or a fixture may lie in /dev/shm.
    minus(within('/dev', true), beneath('/dev/shm')),
    ...SYSTEM_DIRECTORIES.map((directory) => entry(literal(directory, true))),
    // A user's temporary directory is /private/var/folders/xx/yyy/T.
    folders,
    entry(folders),
    entry(entry(folders)),
  ]);
  return fixedOnMac;
}

/** Whether `directory` is only there to hide the fixture in which `path` lies. */
export function hidesFixture(directory: string, path: string): boolean {
  return FIXTURE_COVER.test(directory) && FIXTURE_ROOT.test(path.slice(directory.length));
}
