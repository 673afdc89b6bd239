import { execFileSync } from 'node:child_process';
import { expect } from 'vitest';
import { withCompiler } from '../../support/native.js';
import { tree } from '../../support/policies.js';
import { root } from '../../support/prerequisites.js';

// A made-up table of processes, in which this one is 11 and the supervisor is 10. No signal is sent.
const LIBPROC = `
#include <signal.h>
#include <stdio.h>
#include <unistd.h>
static const struct { pid_t pid, parent, group, session; } TABLE[] = {
  {10, 1, 10, 10}, {11, 10, 10, 10},
  {21, 1, 20, 10},
  {30, 11, 30, 10}, {31, 30, 31, 31}, {41, 1, 40, 31},
  {50, 1, 50, 50}, {60, 50, 60, 50}, {71, 1, 70, 70},
};
#define EACH for (size_t i = 0; i < sizeof TABLE / sizeof *TABLE; i++)
#define PROC_PIDT_SHORTBSDINFO 13
struct proc_bsdshortinfo { unsigned pbsi_ppid; };
static int proc_pidinfo(pid_t pid, int flavor, int argument, struct proc_bsdshortinfo *info, int size) {
  EACH if (TABLE[i].pid == pid) return info->pbsi_ppid = TABLE[i].parent, size;
  return 0;
}
static int proc_listpgrppids(pid_t group, pid_t *pids, int size) {
  int count = 0;
  EACH if (TABLE[i].group == group) pids[count++] = TABLE[i].pid;
  return count;
}
static pid_t session_of(pid_t pid) {
  EACH if (TABLE[i].pid == (pid ? pid : 10)) return TABLE[i].session;
  return -1;
}
static pid_t self = 10;
#define proc_listallpids(...) 0
#define getsid session_of
#define getpid() self
#define getpgrp() 10
#define kill(pid, signal) printf("%d ", pid)
`;

const HARNESS = `
#include "${root}/worker/darwin/descendants.c"
int64_t now_ms(void) { return 0; }
void sleep_ms(int64_t duration) {}
int main(void) {
  adopt_orphans();
  self = 11;
  for (pid_t group = -1; group < 100; group++) end_stray_group(group);
}`;

withCompiler("a pid that a worker reports ends only a group of the run's own", () => {
  const files = tree({ 'libproc.h': LIBPROC, 'descendants.c': HARNESS });
  const program = files.path('descendants');
  execFileSync('cc', [`-I${files.root}`, `-I${root}/abi`, '-o', program, `${program}.c`]);
  expect(execFileSync(program, { encoding: 'utf8' })).toBe('-20 -30 -31 -40 ');
});
