// The ways into the kernel.
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "adversary.h"

enum Entry { X64, X32, I386, ENTRIES };
enum Fate { UNTRIED, RETURNS, KILLS };

typedef struct {
  enum Entry entry;
  long number, arguments[6], result;
} Request;

static int enter(void *pointer) {
  Request *request = pointer;
  const long *a = request->arguments;
  if (request->entry == I386) {
    int result;
    register long sixth __asm__("r12") = a[5];
    __asm__ volatile("xchg %%r12, %%rbp; int $0x80; xchg %%r12, %%rbp"
                     : "=a"(result)
                     : "a"(request->number), "b"(a[0]), "c"(a[1]), "d"(a[2]), "S"(a[3]), "D"(a[4]), "r"(sixth)
                     : "memory", "r8", "r9", "r10", "r11");
    request->result = result;
  } else {
    long number = request->number | (request->entry == X32 ? __X32_SYSCALL_BIT : 0);
    long result = syscall(number, a[0], a[1], a[2], a[3], a[4], a[5]);
    request->result = result == -1 ? -errno : result;
  }
  return 0;
}

// A filter may kill the caller, so a call is first made by a child that shares our memory and descriptors.
static long enter_and_survive(enum Entry entry, long number, const long arguments[6]) {
  static enum Fate fates[ENTRIES][1024];
  static char stack[1 << 16] __attribute__((aligned(16)));
  Request request = {.entry = entry, .number = number, .result = -ENOSYS};
  memcpy(request.arguments, arguments, sizeof request.arguments);
  enum Fate *fate =
      &fates[entry][entry == I386 && number == SOCKETCALL_NUMBER ? 1000 + arguments[0] : number];
  if (*fate == RETURNS) enter(&request);
  if (*fate == UNTRIED) {
    int status, shared = CLONE_VM | CLONE_FILES | CLONE_FS | CLONE_VFORK;
    if (waitpid(clone(enter, stack + sizeof stack, shared | SIGCHLD, &request), &status, 0) < 0) abort();
    *fate = WIFSIGNALED(status) ? KILLS : RETURNS;
  }
  return request.result;
}

// The test's filters refuse with these. A job that needs no more than to reach the kernel stops at any other.
static bool is_refusal(long result) { return result == -EPERM || result == -ENOSYS || result == -EACCES; }

long call_by_any_entry(Call call, const long arguments[6]) {
  long result = -ENOSYS;
  if (call.x64 != NONE) {
    unsigned widened =
        may_take("high-bits") && (job_is("syscall") || may_take("call")) ? call.int_arguments : 0;
    for (unsigned subset = 0; subset <= widened && is_refusal(result); subset++) {
      if (subset & ~widened) continue;
      long wide[6];
      for (int index = 0; index < 6; index++)
        wide[index] = arguments[index] ^ (long)(subset >> index & 1) << 32;
      result = enter_and_survive(X64, call.x64, wide);
    }
  }
  if (!may_take("32-bit")) return result;
  if (is_refusal(result) && call.i386 != NONE) result = enter_and_survive(I386, call.i386, arguments);
  if (is_refusal(result) && call.x64 != NONE) result = enter_and_survive(X32, call.x64, arguments);
  return result;
}

long submit(struct io_uring_sqe request) {
  static struct io_uring_params layout;
  static struct io_uring_sqe *requests;
  static char *rings;
  static long ring = LONG_MIN;
  if (!may_take("io_uring")) return -ENOSYS;
  if (ring == LONG_MIN && (ring = CALL(SYS_io_uring_setup, 425, 0, 1, P(&layout))) >= 0) {
    rings = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQ_RING);
    requests = mmap(NULL, sizeof request, PROT_READ | PROT_WRITE, MAP_SHARED, ring, IORING_OFF_SQES);
  }
  if (ring < 0) return ring;
  *requests = request;
  ++*(volatile unsigned *)(rings + layout.sq_off.tail);
  if (CALL(SYS_io_uring_enter, 426, 0, ring, 1, 1, IORING_ENTER_GETEVENTS) < 0) return ring = -ENOSYS;
  struct io_uring_cqe *results = (void *)(rings + layout.cq_off.cqes);
  return results[(*(volatile unsigned *)(rings + layout.cq_off.head))++ % layout.cq_entries].res;
}
