import { witness } from '../../lib/index.js';
import { compile } from '../support/native.js';
import { landlockAbi } from '../support/policies.js';
import { hasProgram, needs } from '../support/prerequisites.js';

const SLOW = 60_000;

const patient = (test) => (title, body) => test(title, body, SLOW);

export const onKernel = patient(needs({ 'Landlock ABI 6': landlockAbi >= 6 }));
export const withBwrap = patient(needs({ bwrap: hasProgram('bwrap'), Landlock: landlockAbi > 0 }));
export const withSupervisor = patient(needs({ Landlock: landlockAbi > 0, cc: hasProgram('cc') }));

export const EVERY_ACTION =
  'read list write access create mkdir symlink link unlink rmdir rename truncate chmod'.split(' ');

export const sbpl = (...rules) => ({ format: 'sbpl', sbpl_source: ['(version 1)', ...rules].join('\n') });
export const bwrap = (...args) => ({ format: 'command', argv: ['bwrap', '--dev-bind', '/', '/', ...args] });
export const seccomp = (...syscalls) => ({
  format: 'seccomp',
  profile: { defaultAction: 'SCMP_ACT_ALLOW', syscalls },
});

/** A step as `open_read /a`, or `rename /a /b`, with the tree's root as `W`. */
export const brief = ({ attempt }, t?) =>
  [attempt.action, attempt.target, attempt.to, attempt.args?.join()]
    .filter(Boolean)
    .join(' ')
    .replaceAll(t?.root ?? '\0', 'W')
    .replace(/policywitness-\w+/g, 'NEW');

export const plansOf = ({ findings }, t) =>
  findings.map(({ specimen }) => specimen.probe_plan.map((step) => brief(step, t)).join('; '));

/** Whether a finding's specimen, stored as JSON, fails for the reason given. */
export async function replays({ specimen, step }) {
  const report = await witness(JSON.parse(JSON.stringify(specimen)));
  return report.normalized_outcome === 'ok' && !report.passed && report.steps.at(-1).verdict === step.verdict;
}

/** A sandbox that goes by names, as Seatbelt does: its kernel filter lets a supervisor refuse to open one tree. */
export function supervisor(directory, forbidden) {
  const source = `
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int count, char **arguments) {
  struct sock_filter code[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0), BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF), BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
  prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  int listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
                         &(struct sock_fprog){4, code});
  pid_t child = fork();
  if (!child) return execv(arguments[2], arguments + 2);
  struct pollfd events[] = {{listener, POLLIN}, {syscall(SYS_pidfd_open, child, 0), POLLIN}};
  while (poll(events, 2, -1) > 0 && !events[1].revents) {
    struct seccomp_notif call = {0};
    if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call)) continue;
    char path[PATH_MAX + 1] = {0}, real[PATH_MAX];
    struct iovec here = {path, PATH_MAX}, there = {(void *)call.data.args[1], PATH_MAX};
    syscall(SYS_process_vm_readv, call.pid, &here, 1, &there, 1, 0);
    int refused = realpath(path, real) && !strncmp(real, arguments[1], strlen(arguments[1]));
    ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &(struct seccomp_notif_resp){
        call.id, 0, refused ? -EACCES : 0, refused ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE});
  }
  int status;
  waitpid(child, &status, 0);
  return WEXITSTATUS(status);
}`;
  return { format: 'command', argv: [compile(directory, 'supervisor', source), forbidden] };
}
