// The two judges of a search: the kernel under Landlock, and `predict` under SBPL.
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  closeSync,
  linkSync,
  openSync,
  readSync,
  renameSync,
  rmSync,
  unlinkSync,
  writeFileSync,
  writeSync,
} from 'node:fs';
import { predict, probe } from '../../../../lib/index.js';
import { compile } from '../../../support/native.js';

/** Its arguments are layers: a mask to handle, then pairs of a mask and a path, then `--`. */
const SOURCE = `
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

static int opens(const char *path, int flags) {
  int descriptor = open(path, flags);
  return descriptor >= 0 && close(descriptor) == 0;
}

static int works(const char *call, const char *path, const char *to) {
  if (!strcmp(call, "read")) return opens(path, O_RDONLY);
  if (!strcmp(call, "write")) return opens(path, O_WRONLY);
  if (!strcmp(call, "truncate")) return truncate(path, 0) == 0;
  if (!strcmp(call, "create")) return mknod(path, S_IFREG | 0666, 0) == 0;
  if (!strcmp(call, "mkdir")) return mkdir(path, 0777) == 0;
  if (!strcmp(call, "symlink")) return symlink("anywhere", path) == 0;
  if (!strcmp(call, "rename")) return rename(path, to) == 0;
  if (!strcmp(call, "link")) return link(path, to) == 0;
  if (!strcmp(call, "unlink")) return unlink(path) == 0;
  // Each directory holds a hidden file, so that its inode, which a rule may name, is never lost.
  return rmdir(path) != 0 && errno == ENOTEMPTY;
}

int main(int count, char **arguments) {
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  for (int at = 1; at < count; at++) {
    uint64_t handled = atoi(arguments[at++]);
    int ruleset = syscall(444, &handled, sizeof handled, 0);
    for (; strcmp(arguments[at], "--"); at += 2) {
      struct __attribute__((packed)) { uint64_t access; int32_t parent; } rule = {atoi(arguments[at]), open(arguments[at + 1], O_PATH)};
      if (rule.access && syscall(445, ruleset, 1, &rule, 0)) abort();
    }
    if (syscall(446, ruleset, 0)) abort();
  }
  char call[16], path[4096], to[4096];
  for (int calls; scanf("%d", &calls) == 1;) {
    int32_t first = -1;
    for (int index = 0; index < calls && scanf("%15s %4095s %4095s", call, path, to) == 3; index++) {
      if (first < 0 && works(call, path, to)) first = index;
    }
    if (write(1, &first, sizeof first) < 0) return 1;
  }
}`;

export const RIGHTS = {
  write_file: 1 << 1,
  read_file: 1 << 2,
  remove_dir: 1 << 4,
  remove_file: 1 << 5,
  make_dir: 1 << 7,
  make_reg: 1 << 8,
  make_sym: 1 << 12,
  refer: 1 << 13,
  truncate: 1 << 14,
};
/** These are handled and never granted, or they would break every requirement to deny writing. */
export const OTHER_RIGHTS = { make_char: 1 << 6, make_sock: 1 << 9, make_fifo: 1 << 10, make_block: 1 << 11 };

const toMask = (names) => names.reduce((mask, name) => mask | (RIGHTS[name] ?? OTHER_RIGHTS[name]), 0);

export function prepareKernel(directory) {
  execFileSync('mkfifo', [`${directory}/calls`, `${directory}/answers`]);
  return { directory, program: compile(directory, 'mover', SOURCE) };
}

/** A process under Landlock makes the calls, and this one undoes them. `stash` is on the tree's file system. */
export function startKernel({ directory, program }, layers, entries, stash) {
  const [calls, answers] = ['calls', 'answers'].map((name) => openSync(`${directory}/${name}`, 'r+'));
  const args = layers.flatMap(({ handled, grants }) => [
    toMask(handled),
    ...grants.flatMap(([path, rights]) => [toMask(rights), path]),
    '--',
  ]);
  const child = spawn(program, args.map(String), { stdio: [calls, answers, 'inherit'] });
  const kept = new Map();
  let count = 0;
  const keep = (path, entry) => {
    kept.set(entry, `${stash}/${count++}`);
    if (entry.type === 'directory') writeFileSync(`${path}/.hidden`, '');
    else linkSync(path, kept.get(entry));
  };
  for (const [path, entry] of entries) keep(path, entry);
  const answer = Buffer.alloc(4);

  return {
    attempt(list) {
      if (list.length === 0) return -1;
      writeSync(
        calls,
        `${list.length} ${list.map(([call, path, to = '-']) => `${call} ${path} ${to}\n`).join('')}`,
      );
      readSync(answers, answer);
      return answer.readInt32LE();
    },
    commit([call, path, to], entry) {
      if (call === 'rename') return () => renameSync(to, path);
      if (call === 'link') return () => unlinkSync(to);
      if (call === 'unlink') return () => linkSync(kept.get(entry), path);
      if (call === 'rmdir') {
        renameSync(path, kept.get(entry));
        return () => renameSync(kept.get(entry), path);
      }
      keep(path, entry);
      return () => rmSync(path, { recursive: true });
    },
    async stop() {
      child.kill('SIGKILL');
      await once(child, 'exit');
      for (const descriptor of [calls, answers]) closeSync(descriptor);
    },
  };
}

const OPERATIONS = {
  read: 'read-data',
  write: 'write-data',
  truncate: 'write-data',
  unlink: 'write-unlink',
  rmdir: 'write-unlink',
};

export function askProfile(policy) {
  const known = new Map();
  const ask = (key, query) => {
    if (!known.has(key)) known.set(key, predict(policy, [query()])[0].outcome === 'allow');
    return known.get(key);
  };
  const may = (operation, value) =>
    ask(operation + value, () => ({ operation: `file-${operation}`, filter: { kind: 'path', value } }));
  const works = ([call, path, to]) => {
    if (call === 'rename') return may('write-unlink', path) && may('write-create', to);
    if (call === 'link') return may('write-create', to) && ask(`${path} ${to}`, () => probe.link(path, to));
    return may(OPERATIONS[call] ?? 'write-create', path);
  };
  return {
    names: ['new', 'new.txt'],
    attempt: (list) => list.findIndex(works),
    commit: () => () => {},
    stop() {},
  };
}
