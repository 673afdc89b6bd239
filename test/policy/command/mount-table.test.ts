import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { parseMountTable } from '../../../lib/policy/command/mount-table.js';
import { tree } from '../../support/policies.js';
import { hasProgram, needs } from '../../support/prerequisites.js';

/** Each row is `id parent device root path type`, then the mount's flags and the file system's. */
const mountinfo = (...rows) =>
  rows
    .map((row) => {
      const [id, parent, device, root, path, type, flags = 'rw', shared = 'rw'] = row.split(' ');
      return `${id} ${parent} ${device} ${root} ${path} ${flags},relatime shared:1 master:2 - ${type} source ${shared}\n`;
    })
    .join('');

const HOST = mountinfo('1 0 8:1 / / ext4', '2 1 0:5 / /dev devtmpfs', '3 1 0:6 / /proc proc');
const inside = (...rows) => parseMountTable(mountinfo(...rows), HOST);
const TMPFS_ROOT = '10 9 0:40 /newroot / tmpfs';

test('a bind at another path maps both ways, for entries that do not exist too', () => {
  const table = inside(TMPFS_ROOT, '11 10 8:1 /home/u/w /workspace ext4 ro');
  expect(table.findBacking('/workspace/a/b')).toEqual({
    mount: { path: '/workspace', type: 'ext4', readOnly: true, hostPath: '/home/u/w' },
    hostPath: '/home/u/w/a/b',
    storage: 'host',
  });
  expect(table.findPaths('/home/u/w/a/b')).toEqual(['/workspace/a/b']);
  expect(table.findPaths('/home/u/w')).toEqual(['/workspace']);
  expect(table.findPaths('/home/u/work')).toEqual([]);
  expect(table.findBacking('/workspace2')).toMatchObject({ hostPath: null, storage: 'memory' });
});

test('escapes are decoded once, and other characters are kept', () => {
  const table = inside(TMPFS_ROOT, '11 10 8:1 /a\\040-\\040b/é\u00a0\u2028 /x\\011\\012\\134040\r ext4');
  expect(table.findPaths('/a - b/é\u00a0\u2028/f')).toEqual(['/x\t\n\\040\r/f']);
});

test('a later mount hides the earlier ones at and beneath its path, in any order of lines', () => {
  const rows = [
    '10 9 8:1 / / ext4 ro',
    '11 10 8:1 /keys /srv/a/keys ext4',
    '12 10 0:41 / /srv tmpfs',
    '13 12 0:42 / /srv tmpfs',
  ];
  for (const table of [inside(...rows), inside(...rows.toReversed())]) {
    expect(table.mounts.map(({ path }) => path)).toEqual(['/', '/srv']);
    expect(table.findPaths('/keys/id')).toEqual(['/keys/id']);
    expect(table.findPlacements('/keys/id')).toMatchObject([
      { path: '/srv/a/keys/id', mount: { hostPath: '/keys' }, covers: [{ path: '/srv' }, { path: '/srv' }] },
      { path: '/keys/id', mount: { path: '/' }, covers: [] },
    ]);
    expect(table.findStack('/srv/a/keys/id').map(({ hostPath }) => hostPath)).toEqual([
      null,
      null,
      '/keys/id',
      '/srv/a/keys/id',
    ]);
  }
});

test('a file that is covered twice with /dev/null is still found beneath', () => {
  const table = inside(
    '10 9 8:1 / / ext4',
    '11 10 0:5 /null /w/.env devtmpfs',
    '12 11 0:5 /null /w/.env devtmpfs',
  );
  expect(table.findBacking('/w/.env').hostPath).toBe('/dev/null');
  expect(table.findStack('/w/.env').at(-1).hostPath).toBe('/w/.env');
  expect(table.findPaths('/w/.env')).toEqual([]);
});

test('a mount that a later one hides still holds its entry in place', () => {
  const table = inside('10 9 8:1 / / ext4 ro', '11 10 8:1 /w/.git /w/.git ext4', '12 10 8:1 /w /w ext4');
  expect(table.findBacking('/w/.git').mount.path).toBe('/w');
  expect(['/w', '/w/.git', '/w/src'].map((path) => table.isMountPoint(path))).toEqual([true, true, false]);
});

test('a bind of a file that has been deleted is not what now has its name', () => {
  const table = inside(TMPFS_ROOT, '11 10 8:1 /etc/hosts//deleted /hosts ext4', '12 10 0:4 net:[1] /n nsfs');
  expect(table.findBacking('/hosts')).toMatchObject({ hostPath: null, storage: 'host' });
  expect(table.findPaths('/etc/hosts')).toEqual([]);
  expect(table.findBacking('/n')).toMatchObject({ hostPath: null, storage: 'kernel' });
});

test('btrfs subvolumes, and a host whose root is a bind, are joined by their paths in the file system', () => {
  const host = mountinfo('1 0 0:30 /@ / btrfs', '2 1 0:30 /@home /home btrfs', '3 1 0:30 / /pool btrfs');
  const table = parseMountTable(
    mountinfo(TMPFS_ROOT, '11 10 0:30 /@home/u /u btrfs', '12 10 0:30 /@home /pool/@home btrfs'),
    host,
  );
  expect(table.findHostPaths('/u/f')).toEqual(['/home/u/f', '/pool/@home/u/f']);
  expect(table.findBacking('/pool/@home/u/f').hostPath).toBe('/pool/@home/u/f');
  expect(table.findPaths('/home/u/f')).toEqual(['/u/f', '/pool/@home/u/f']);
  expect(table.findPaths('/u/f')).toEqual([]);
});

test('what the host has covered has no host path', () => {
  const table = inside('10 9 8:1 / / ext4');
  expect(table.findBacking('/dev/sda')).toMatchObject({ hostPath: null, storage: 'host' });
  expect(table.findPaths('/dev/sda')).toEqual([]);
});

test("a host's own overlay root is the host's, and no layer of itself", () => {
  const host = mountinfo('1 0 0:50 / / overlay');
  const table = parseMountTable(mountinfo('10 9 0:50 / / overlay', '11 10 0:41 / /k tmpfs'), host);
  expect(table.findBacking('/a/b')).toMatchObject({ hostPath: '/a/b', storage: 'host' });
  expect(table.findPaths('/a/b')).toEqual(['/a/b']);
  expect(table.findPaths('/k/id')).toEqual([]);
});

test('any directory above an entry may be a layer of an overlay', () => {
  const table = inside(TMPFS_ROOT, '11 10 0:48 / /o overlay', '12 10 0:48 /b /part overlay');
  expect(table.findBacking('/o/f')).toMatchObject({ hostPath: null, storage: 'overlay' });
  expect(table.findPaths('/a/b/f').sort()).toEqual(['/o', '/o/a/b/f', '/o/b/f', '/o/f', '/part/f']);
});

test('a change can reach only the directory that an overlay may have as its upper one', () => {
  const findWith = (options) =>
    inside(TMPFS_ROOT, `11 10 0:48 / /o overlay rw rw,lowerdir=/l${options}`)
      .findPlacements('/a/up/f', true)
      .map(({ path }) => path);
  expect(findWith('')).toEqual([]);
  expect(findWith(',upperdir=/elsewhere/up/')).toEqual(['/o/f', '/o/a/up/f']);
  expect(findWith(',upperdir=/proc/self/fd/6')).toHaveLength(4);
});

test("a container's root is a directory of the host", () => {
  const table = inside('10 9 8:1 /images/a / ext4 rw ro', '11 10 0:60 / /proc proc', '12 10 0:61 / /n nfs');
  expect(table.mounts[0]).toEqual({ path: '/', type: 'ext4', readOnly: true, hostPath: '/images/a' });
  expect(table.findBacking('/etc/passwd').hostPath).toBe('/images/a/etc/passwd');
  expect(table.findPaths('/images/a')).toEqual(['/']);
  expect(table.findPaths('/etc/passwd')).toEqual([]);
  expect(['/proc/1', '/n'].map((path) => table.findBacking(path).storage)).toEqual(['kernel', 'other']);
});

test('a root that chroot left out of the table must be named', () => {
  const text = mountinfo('11 7 0:6 / /proc proc');
  expect(parseMountTable(text, HOST)).toBeUndefined();
  const table = parseMountTable(text, HOST, '/jail');
  expect(['/f', '/proc/1'].map((path) => table.findBacking(path).hostPath)).toEqual(['/jail/f', '/proc/1']);
});

test('a table that is empty, cut short, or has a mount over its root is no table', () => {
  const whole = mountinfo(TMPFS_ROOT, '11 10 8:1 /w /w ext4');
  for (const text of ['', whole.slice(0, -20), mountinfo(TMPFS_ROOT, '11 10 8:1 / / ext4')]) {
    expect(parseMountTable(text, HOST)).toBeUndefined();
  }
  expect(parseMountTable(whole, '')).toBeUndefined();
});

needs({ bwrap: hasProgram('bwrap') })("bwrap's own table gives the host path behind each mount", () => {
  const t = tree({ 'a b/é/key': '', 'a b/.env': '', file: '' });
  const args = [
    ['--ro-bind', '/', '/', '--dev', '/dev', '--tmpfs', t.root],
    ['--bind', t.path('a b'), t.path('w\\ x'), '--tmpfs', t.path('w\\ x/é')],
    ['--ro-bind', t.path('file'), t.path('w\\ x/.env')],
  ].flat();
  const table = parseMountTable(
    execFileSync('bwrap', [...args, 'cat', '/proc/self/mountinfo'], { encoding: 'utf8' }),
    readFileSync('/proc/self/mountinfo', 'utf8'),
  );
  expect(table.findPaths(t.path('a b/new'))).toEqual([t.path('w\\ x/new')]);
  expect(table.findPaths(t.path('a b/é/key'))).toEqual([]);
  expect(table.findStack(t.path('w\\ x/é/key'))[1].hostPath).toBe(t.path('a b/é/key'));
  expect(table.findBacking(t.path('w\\ x/.env')).mount).toMatchObject({
    hostPath: t.path('file'),
    readOnly: true,
  });
  expect(table.findBacking('/dev/null').hostPath).toBe('/dev/null');
  expect(table.findBacking('/dev/shm/f')).toMatchObject({ hostPath: null, storage: 'memory' });
});
