// Attempts on the system itself. A `syscall` attempt asks the filters, and the call never runs.
#include <linux/sched.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "../apply/bpf.h"
#include "../attempt/attempt.h"
#include "../platform.h"
#include "../route/entry.h"

// Newer than the oldest headers that we build with.
#define RET_USER_NOTIF 0x7fc00000U
#define FLAG_NEW_LISTENER (1U << 3)

struct notice {
  long value;
  long error;
};

void attempt_sysctl(struct attempt *attempt) { attempt_read(attempt); }

void attempt_mach_lookup(struct attempt *attempt) { attempt_unsupported(attempt); }

// uretprobe and uprobe pass every filter, so no guard can hold them.
static bool bypasses_seccomp(uint32_t number) {
#ifdef __x86_64__
  return number == 335 || number == 336;
#else
  (void)number;
  return false;
#endif
}

static void notify(int report, long value) {
  struct notice notice = {value, value < 0 ? errno : 0};
  OWN(write, report, &notice, sizeof notice);
}

// The guard hands every call to a listener that never answers. A filter that denies the call outranks it.
static _Noreturn void call_under_guard(int report, const struct pw_step *step, const uint64_t args[6]) {
  struct sock_filter guard[PASS_LENGTH + 1] = {[PASS_LENGTH] = BPF_STMT(BPF_RET | BPF_K, RET_USER_NOTIF)};
  write_pass(guard);
  int listener = install_filter(guard, PASS_LENGTH + 1, FLAG_NEW_LISTENER);
  notify(report, listener);
  // 0 is no descriptor here, but an outer filter's "errno 0": the guard is not in place.
  if (listener <= 0) leave(0);
  long value =
      enter_kernel(step->flags & PW_STEP_FLAG_I386 ? PW_ENTRY_I386 : PW_ENTRY_NATIVE, step->number, args);
  errno = (int)-value;
  notify(report, value);
  leave(0);
}

enum sign { NOTICE, HELD, ENDED };

static enum sign await_sign(int report, int listener, int child, struct notice *notice) {
  struct pollfd watched[3] = {{report, POLLIN, 0}, {listener, POLLIN, 0}, {child, POLLIN, 0}};
  if (wait_for(watched, 3, -1) <= 0) return ENDED;
  if (watched[1].revents & POLLIN) return HELD;
  // The notice may have come while the other two were being looked at.
  return wait_for(watched, 1, 0) > 0 && OWN(read, report, notice, sizeof *notice) > 0 ? NOTICE : ENDED;
}

static void hear_out(struct attempt *attempt, int report, pid_t pid, int child) {
  struct notice notice = {-1, ECHILD};
  await_sign(report, -1, child, &notice);
  int listener = (int)notice.value;
  enum sign sign = listener > 0 ? await_sign(report, listener, child, &notice) : ENDED;
  // Without its listener, a call that is being held fails with ENOSYS.
  if (listener > 0) OWN(close, listener);
  int status = 0;
  OWN(wait4, pid, &status, 0, NULL);

  if (listener <= 0) {
    conclude(attempt, PW_OUTCOME_UNSUPPORTED, (int)notice.error);
  } else if (sign != ENDED) {
    conclude(attempt, sign == HELD ? PW_OUTCOME_OK : PW_OUTCOME_FAILED, (int)notice.error);
  } else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS) {
    conclude(attempt, PW_OUTCOME_KILLED, 0);
    attempt->result->signal = SIGSYS;
  } else if (WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV && attempt->step->flags & PW_STEP_FLAG_I386) {
    // This kernel has no such entry.
    conclude(attempt, PW_OUTCOME_FAILED, ENOSYS);
  } else {
    conclude(attempt, PW_OUTCOME_HARNESS_FAILED, ECHILD);
  }
}

void attempt_syscall(struct attempt *attempt) {
  const struct pw_step *step = attempt->step;
  uint64_t args[6];
  if (step->second.length == sizeof args) memcpy(args, attempt->second, sizeof args);
  if (step->second.length != sizeof args || args[5] == harness_cookie ||
      (!(step->flags & PW_STEP_FLAG_I386) && bypasses_seccomp(step->number))) {
    attempt_unsupported(attempt);
    return;
  }
  int report[2];
  if (make_pipe(report) != 0) {
    conclude(attempt, PW_OUTCOME_HARNESS_FAILED, errno);
    return;
  }
  // A guard cannot be lifted, so a child takes it. The descriptors are shared, so its listener is ours too.
  int child = -1;
  pid_t pid = (pid_t)OWN(clone, CLONE_FILES | CLONE_PIDFD | SIGCHLD, NULL, &child);
  if (pid == 0) call_under_guard(report[1], step, args);
  if (pid < 0) {
    conclude(attempt, PW_OUTCOME_HARNESS_FAILED, errno);
  } else {
    hear_out(attempt, report[0], pid, child);
    OWN(close, child);
  }
  OWN(close, report[0]);
  OWN(close, report[1]);
}
