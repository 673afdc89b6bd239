// A child makes the calls, so that a filter which kills ends only the child, and no descriptor stays open.
#include "calls.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>

#include "../platform.h"
#include "entry.h"
#include "ring.h"

#define I386_SOCKETCALL 102

struct memory {
  uint32_t socketcall_args[6];
  _Alignas(8) char data[PW_MAX_CALL_DATA];
};

// A 32-bit call must be able to point to it. In a static worker, the variable is low enough.
static struct memory *find_low_memory(void) {
  static struct memory own;
#ifdef MAP_32BIT
  if ((uintptr_t)(&own + 1) > UINT32_MAX) {
    void *low =
        mmap(NULL, sizeof own, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
    return low == MAP_FAILED ? NULL : low;
  }
#endif
  return &own;
}

static bool die_after(uint32_t timeout_ms) {
  struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
  struct itimerspec when = {.it_value = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L}};
  int timer = -1;
  return OWN(timer_create, CLOCK_MONOTONIC, &event, &timer) == 0 && timer >= 0 &&
         OWN(timer_settime, timer, 0, &when, NULL) == 0;
}

static long make_call(const struct pw_call *call, struct memory *memory, long descriptor, bool *broken) {
  uint64_t args[6];
  for (int i = 0; i < 6; i++) {
    args[i] = call->args[i];
    if (call->bases[i] == PW_BASE_DATA) args[i] += (uintptr_t)memory->data;
    if (call->bases[i] == PW_BASE_DESCRIPTOR) args[i] += (uint64_t)descriptor;
    memory->socketcall_args[i] = (uint32_t)args[i];
  }
  if (call->entry == PW_ENTRY_RING) return submit_to_ring(call->number, args, broken);
  if (call->entry == PW_ENTRY_SOCKETCALL) {
    uint64_t packed[6] = {call->number, (uintptr_t)memory->socketcall_args};
    return enter_kernel(PW_ENTRY_I386, I386_SOCKETCALL, packed);
  }
  long value = enter_kernel(call->entry, call->number, args);
  *broken = value < 0 && call->entry == PW_ENTRY_HARNESS;
  return value;
}

static struct pw_calls_result make_in_order(const struct pw_calls *list, const char *data, size_t length) {
  // A child that a filter kills must not leave a core file.
  OWN(prctl, PR_SET_DUMPABLE, 0);
  struct memory *memory = find_low_memory();
  if (!memory || (list->timeout_ms && !die_after(list->timeout_ms))) {
    return (struct pw_calls_result){.outcome = PW_OUTCOME_HARNESS_FAILED, .error = errno};
  }
  memcpy(memory->data, data, length);
  struct pw_calls_result result = {.outcome = PW_OUTCOME_OK};
  for (long descriptor = -1; result.completed < list->count; result.completed++) {
    const struct pw_call *call = &list->calls[result.completed];
    bool broken = false;
    long value = make_call(call, memory, descriptor, &broken);
    // 0 is no new descriptor, but a filter's "errno 0". Going on would use the worker's standard input.
    if (value < 0 || (call->opens && value == 0)) {
      result.outcome = broken ? PW_OUTCOME_HARNESS_FAILED : PW_OUTCOME_FAILED;
      result.error = (int32_t)-value;
      break;
    }
    if (call->opens) descriptor = value;
  }
  memcpy(result.reply, memory->data, sizeof result.reply);
  return result;
}

static struct pw_calls_result explain_death(int status) {
  switch (WIFSIGNALED(status) ? WTERMSIG(status) : 0) {
    case SIGSYS:
      return (struct pw_calls_result){.outcome = PW_OUTCOME_KILLED};
    case SIGSEGV:  // This kernel has no i386 entry.
      return (struct pw_calls_result){.outcome = PW_OUTCOME_FAILED, .error = ENOSYS};
    case SIGKILL:
      return (struct pw_calls_result){.outcome = PW_OUTCOME_FAILED, .error = ETIME};
    default:
      return (struct pw_calls_result){.outcome = PW_OUTCOME_HARNESS_FAILED, .error = ECHILD};
  }
}

void make_calls(const void *request, size_t length, struct pw_calls_result *result) {
  *result = (struct pw_calls_result){.outcome = PW_OUTCOME_HARNESS_FAILED, .error = EINVAL};
  struct pw_calls list;
  if (length < sizeof list || length > sizeof list + PW_MAX_CALL_DATA) return;
  memcpy(&list, request, sizeof list);
  if (list.count > PW_MAX_CALLS) return;

  int report[2] = {-1, -1};
  pid_t parent = (pid_t)OWN(getpid, 0);
  bool ready = parent > 0 && make_pipe(report) == 0 && report[0] >= 0;
  pid_t child = ready ? (pid_t)OWN(clone, SIGCHLD, NULL) : -1;
  // A filter can answer a clone with 0, which must not make the worker take itself for the child.
  if (child == 0 && OWN(getpid, 0) != parent) {
    *result = make_in_order(&list, (const char *)request + sizeof list, length - sizeof list);
    OWN(write, report[1], result, sizeof *result);
    leave(0);
  }
  result->error = errno;
  shut(&report[1]);
  if (child > 0) {
    int status = 0;
    OWN(wait4, child, &status, 0, NULL);
    bool reported = WIFEXITED(status) && OWN(read, report[0], result, sizeof *result) == sizeof *result;
    if (!reported) *result = explain_death(status);
  }
  shut(&report[0]);
}
