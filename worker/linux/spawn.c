// Starts a program so that a failure of execve cannot be mistaken for a failure of anything else.
#include <errno.h>
#include <fcntl.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "../platform.h"

struct notice {
  enum pw_outcome outcome;
  int error;
};

static void notify(int report, enum pw_outcome outcome, int error) {
  struct notice notice = {outcome, error};
  OWN(write, report, &notice, sizeof notice);
}

static int move_clear(int descriptor) {
  return (int)OWN(fcntl, descriptor, F_DUPFD_CLOEXEC, PROGRAM_DESCRIPTORS);
}

static int set_up_child(const struct program *program) {
  int moved[PROGRAM_DESCRIPTORS];
  for (int i = 0; i < PROGRAM_DESCRIPTORS; i++) {
    if (program->descriptors[i] >= 0 && (moved[i] = move_clear(program->descriptors[i])) < 0) return errno;
  }
  if (program->cwd[0] && OWN(chdir, program->cwd) != 0) return errno;
  int error = program->before_exec ? program->before_exec() : 0;
  if (error) return error;
  for (int i = 0; i < PROGRAM_DESCRIPTORS; i++) {
    if (program->descriptors[i] >= 0 && OWN(dup3, moved[i], i, 0) < 0) return errno;
  }
  if (program->own_group) OWN(setpgid, 0, 0);
  if (program->suspended && OWN(ptrace, PTRACE_TRACEME) != 0) return errno;
  uint64_t none = 0;
  OWN(rt_sigprocmask, SIG_SETMASK, &none, NULL, sizeof none);
  return 0;
}

static _Noreturn void become(const struct program *program, int report) {
  report = move_clear(report);
  int error = set_up_child(program);
  if (error) {
    notify(report, PW_OUTCOME_HARNESS_FAILED, error);
  } else {
    notify(report, PW_OUTCOME_OK, 0);
    errno = 0;
    RAW(execve, program->path, program->argv, program->envp);
    notify(report, PW_OUTCOME_FAILED, errno);
  }
  leave(127);
}

// The pipe closes when the child calls exec, and when it dies. setpgid tells which: it fails on a child that
// has called exec. Some kernels close the pipe first, so only success on a dead child means that it never
// did.
static bool has_called_exec(pid_t pid, int watch) {
  struct pollfd end = {watch, POLLIN, 0};
  for (bool ended = false; OWN(setpgid, pid, pid) == 0; ended = watch < 0 || wait_for(&end, 1, 1) != 0) {
    if (ended) return false;
  }
  return true;
}

enum pw_outcome start_program(const struct program *program, struct process *process) {
  *process = (struct process){.watch = -1};
  int report[2];
  if (make_pipe(report) != 0) {
    process->error = errno;
    return PW_OUTCOME_HARNESS_FAILED;
  }
  pid_t pid = (pid_t)OWN(clone, CLONE_PIDFD | SIGCHLD, NULL, &process->watch);
  if (pid == 0) become(program, report[1]);
  struct notice last = {PW_OUTCOME_HARNESS_FAILED, pid < 0 ? errno : ECHILD};
  OWN(close, report[1]);
  for (struct notice next; OWN(read, report[0], &next, sizeof next) == sizeof next;) last = next;
  OWN(close, report[0]);

  if (last.outcome == PW_OUTCOME_OK && has_called_exec(pid, process->watch)) {
    process->pid = pid;
    return PW_OUTCOME_OK;
  }
  int status = 0;
  if (pid > 0) OWN(wait4, pid, &status, 0, NULL);
  if (process->watch >= 0) OWN(close, process->watch);
  *process = (struct process){.watch = -1, .error = last.error};
  if (last.outcome != PW_OUTCOME_OK) return last.outcome;
  process->signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0;
  return process->signal == SIGSYS ? PW_OUTCOME_KILLED : PW_OUTCOME_HARNESS_FAILED;
}
