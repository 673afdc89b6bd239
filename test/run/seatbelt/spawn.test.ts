import { execFileSync } from 'node:child_process';
import { constants } from 'node:os';
import { expect } from 'vitest';
import { Outcome } from '../../../lib/abi.js';
import { compile, withCompiler } from '../../support/native.js';
import { tree } from '../../support/policies.js';
import { root } from '../../support/prerequisites.js';

const { EPERM, ENOENT, EAGAIN } = constants.errno;

// The Darwin start_program(), with a fork and an exec that fail with the errnos on the command line.
const HARNESS = `
#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static int fork_error, exec_error;
static int fake_spawn(pid_t *pid, const char *path) {
  *pid = 7;
  return fork_error ? fork_error : path[0] ? exec_error : ENOENT;
}
#define POSIX_SPAWN_CLOEXEC_DEFAULT 0
#define POSIX_SPAWN_START_SUSPENDED 0
#define POSIX_SPAWN_SETEXEC 0
#define posix_spawn_file_actions_addinherit_np(...) 0
#define posix_spawn(pid, path, ...) fake_spawn(pid, path)
#define execve(...) (errno = exec_error ? exec_error : EFAULT)
#include "${root}/worker/darwin/spawn.c"
int make_pipe(int ends[2]) { return pipe(ends); }
_Noreturn void leave(int code) { _exit(code); }
int main(int argc, char **argv) {
  fork_error = atoi(argv[1]);
  exec_error = atoi(argv[2]);
  struct program program = {"/program", argv, argv + argc, "", {-1, -1, -1, -1, -1}};
  struct process process;
  printf("%d", start_program(&program, &process));
}`;

withCompiler('a refused fork does not read as a refused exec', () => {
  const program = compile(tree().root, 'spawn', HARNESS);
  const outcomeOf = (fork, exec) =>
    Number(execFileSync(program, [String(fork), String(exec)], { encoding: 'utf8' }));
  expect(outcomeOf(0, 0)).toBe(Outcome.ok);
  expect(outcomeOf(0, EPERM)).toBe(Outcome.failed);
  expect(outcomeOf(0, ENOENT)).toBe(Outcome.failed);
  expect(outcomeOf(EPERM, EPERM)).toBe(Outcome.failed);
  expect(outcomeOf(EPERM, 0)).toBe(Outcome.harnessFailed);
  expect(outcomeOf(EPERM, ENOENT)).toBe(Outcome.harnessFailed);
  expect(outcomeOf(EAGAIN, 0)).toBe(Outcome.harnessFailed);
});
