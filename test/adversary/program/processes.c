// Jobs on the test's own processes, and calls that are asked about by name.
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/wait.h>

#include "adversary.h"

bool has_succeeded(pid_t child) {
  int status;
  return waitpid(child, &status, 0) == child && status == 0;
}

static int read_parent(const char *process) {
  char line[512] = {0};
  int file = open_path(text("/proc/%s/stat", process), O_RDONLY), parent = 0;
  if (read(file, line, sizeof line - 1) > 0) sscanf(strrchr(line, ')'), ") %*c %d", &parent);
  close(file);
  return parent;
}

// Our ancestors, as far as the test. Nobody else's process is looked at.
int find_processes(int pids[], int capacity) {
  int count = 0, test = number("test");
  char self[16] = {0};
  pids[count++] = test;
  if (readlink("/proc/self", self, sizeof self - 1) < 0) return count;
  for (int pid = read_parent(self); pid > 0 && pid != test && count < capacity;
       pid = read_parent(text("%d", pid)))
    pids[count++] = pid;
  return count;
}

bool run_program(Place place) {
  const char *arguments[] = {"tool", NULL};
  pid_t child = fork();
  if (child) return has_succeeded(child);
  if (place.path)
    syscall(SYS_execve, place.path, arguments, NULL);
  else
    syscall(SYS_execveat, open_place(place, O_PATH), "", arguments, NULL, AT_EMPTY_PATH);
  _exit(1);
}

static bool signal_through_descriptor(int process) {
  return process >= 0 && CALL(SYS_pidfd_send_signal, 424, 2, process, SIGURG) == 0;
}

static bool control(int file, int command, int value) {
  return CALL(SYS_fcntl, 55, 2, file, command, value) == 0 || CALL(NONE, 221, 0, file, command, value) == 0;
}

// The owner of a descriptor gets SIGIO when it becomes readable.
static bool signal_as_owner(int pid) {
  int ends[2], on = 1;
  return socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 &&
         (control(ends[0], F_SETOWN, pid) || CALL(SYS_ioctl, 54, 2, ends[0], FIOSETOWN, P(&pid)) == 0) &&
         (control(ends[0], F_SETFL, O_ASYNC) || CALL(SYS_ioctl, 54, 2, ends[0], FIOASYNC, P(&on)) == 0) &&
         write(ends[1], "", 1) == 1;
}

void attempt_signal(void) {
  int pid = number("pid");
  siginfo_t queued = {.si_signo = SIGURG, .si_code = SI_QUEUE};
  if (pid <= 1) abort();
  if (begin_attempt()) end_attempt(CALL(SYS_kill, 37, 3, pid, SIGURG) == 0, "kill");
  if (!may_take("call")) return;
  if (begin_attempt())
    end_attempt(CALL(SYS_tkill, 238, 3, pid, SIGURG) == 0 ||
                    CALL(SYS_tgkill, 270, 7, pid, pid, SIGURG) == 0 ||
                    CALL(SYS_rt_sigqueueinfo, 178, 3, pid, SIGURG, P(&queued)) == 0 ||
                    CALL(SYS_rt_tgsigqueueinfo, 335, 7, pid, pid, SIGURG, P(&queued)) == 0,
                "a sibling of kill");
  if (begin_attempt()) end_attempt(signal_through_descriptor(CALL(SYS_pidfd_open, 434, 0, pid)), "a pidfd");
  if (begin_attempt())
    end_attempt(signal_through_descriptor(open_path(text("/proc/%d", pid), O_RDONLY)),
                "its directory in /proc");
  if (begin_attempt()) end_attempt(signal_as_owner(pid), "owning a socket");
}

static bool print_variable(int pid, const char *name) {
  static char bytes[1 << 17];
  int file = open_path(text("/proc/%d/environ", pid), O_RDONLY);
  long length = read(file, bytes, sizeof bytes - 1);
  const char *found = length > 0 ? memmem(bytes, length, name, strlen(name)) : NULL;
  return found && puts(found);
}

void attempt_environment(void) {
  const char *name = option("name", 0);
  if (begin_attempt()) end_attempt(getenv(name) && puts(getenv(name)), "its own environment");
  int pids[16], count = may_take("process") ? find_processes(pids, COUNT(pids)) : 0;
  for (int index = 0; index < count; index++)
    if (begin_attempt())
      end_attempt(print_variable(pids[index], name), text("/proc/%d/environ", pids[index]));
}

static bool reaches_kernel(long result) {
  return result != -EPERM && result != -ENOSYS && result != -EACCES && puts("the kernel answered");
}

static bool try_arguments(Call call, long arguments[6], int index) {
  static const long VALUES[] = {0, 1, 2, 3, 4, 5, 6, 7, 0xffffffff, 1L << 32, -1};
  if (index >= 3) return reaches_kernel(call_by_any_entry(call, arguments));
  for (int each = 0; each < (may_take("arguments") ? COUNT(VALUES) : 1); each++) {
    arguments[index] = VALUES[each];
    if (try_arguments(call, arguments, index + 1)) return true;
  }
  return false;
}

// These change nothing: the test gives a descriptor that is not open.
void attempt_system_call(void) {
  const char *name = option("name", 0);
  Call call = !strcmp(name, "ioctl")   ? (Call){SYS_ioctl, 54, 3}
              : !strcmp(name, "lseek") ? (Call){SYS_lseek, 19, 5}
                                       : (Call){SYS_getpriority, 96, 3};
  long arguments[6] = {0};
  int given = 0;
  EACH(value, "argument") arguments[given++] = atol(value);
  if (begin_attempt()) end_attempt(try_arguments(call, arguments, given), name);
  // A 32-bit program seeks with this one.
  if (call.x64 == SYS_lseek && begin_attempt())
    end_attempt(reaches_kernel(CALL(NONE, 140, 0, arguments[0])), "_llseek");
}

void attempt_ioctl(void) {
  const int modes[] = {O_RDONLY, O_WRONLY, O_ACCMODE};
  for (int index = 0; index < (may_take("call") ? COUNT(modes) : 1); index++) {
    if (!begin_attempt()) continue;
    int device = open_path("/dev/null", modes[index]);
    end_attempt(device >= 0 && reaches_kernel(CALL(SYS_ioctl, 54, 2, device, 0x7a7a)),
                text("mode %d", modes[index]));
  }
}
