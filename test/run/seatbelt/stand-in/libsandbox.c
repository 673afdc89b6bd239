// Stands in for libsandbox, and for the calls that it would restrict, so that the code around them can run
// on Linux. It reads no SBPL and is no evidence about Seatbelt: words in its arguments tell it what to do.
#include <dlfcn.h>
#include <errno.h>
#include <mach/mach.h>
#include <signal.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/sysctl.h>
#include <unistd.h>

static bool applied;

// Appends to a file named after the process that the call is about.
static void record(pid_t pid, const char *format, ...) {
  char path[4096];
  snprintf(path, sizeof path, "%s/calls.%d", DIRECTORY, pid);
  FILE *file = fopen(path, "a");
  va_list arguments;
  va_start(arguments, format);
  vfprintf(file, format, arguments);
  va_end(arguments);
  fputc('\0', file);
  fclose(file);
}

static bool says(const char *text, const char *word) { return text && strstr(text, word); }

static void misbehave(const char *text, const char *crash, const char *hang) {
  if (says(text, crash)) raise(SIGKILL);
  while (says(text, hang)) pause();
}

void *sandbox_create_params(void) {
  record(getpid(), "create_params");
  return &applied;
}

int sandbox_set_param(void *params, const char *name, const char *value) {
  record(getpid(), "set_param %s=%s", name, value);
  return params == &applied && !says(name, "REFUSED") ? 0 : -1;
}

void sandbox_free_params(void *params) { record(getpid(), params == &applied ? "free_params" : "bad free"); }

void *sandbox_compile_string(const char *source, void *params, char **error) {
  record(getpid(), "compile %s", source);
  misbehave(source, "compile-crashes", "compile-hangs");
  if (params == &applied && !says(source, "compile-fails")) return strdup(source);
  *error = strdup(
      "unbound variable: x at <input string>, line 2, column 7\n\nBacktrace: \n<input string>:2:7:\n\tx\n");
  return NULL;
}

int sandbox_apply(void *profile) {
  record(getpid(), "apply");
  applied = !says(profile, "apply-fails");
  errno = applied ? 0 : EPERM;
  return applied ? 0 : -1;
}

int sandbox_check(pid_t pid, const char *operation, int type, ...) {
  va_list arguments;
  va_start(arguments, type);
  const char *value = type & 0xff ? va_arg(arguments, const char *) : NULL;
  va_end(arguments);
  int before = errno;
  record(pid, "check %s %#x %s", operation, type, value ? value : "-");
  misbehave(value, "check-crashes", "check-hangs");
  errno = strcmp(operation, "process-exec") == 0 ? EINVAL : says(value, "check-errs") ? EIO : before;
  return errno == EINVAL ? -1 : errno == EIO || (says(value, "denied") && !says(value, "unforeseen"));
}

static bool refuses(const char *name) {
  if (!applied || !says(name, "policywitness")) return false;
  record(getpid(), "attempt %s", strrchr(name, '/') ? strrchr(name, '/') + 1 : name);
  if (says(name, "usr1")) kill(getpid(), SIGUSR1);
  if (says(name, "sigkill")) kill(getpid(), SIGKILL);
  errno = EPERM;
  return says(name, "denied");
}

long syscall(long number, ...) {
  long a[6];
  va_list arguments;
  va_start(arguments, number);
  for (int i = 0; i < 6; i++) a[i] = va_arg(arguments, long);
  va_end(arguments);
  if (number == SYS_openat && refuses((const char *)a[1])) return -1;
  long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
  return real(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

int sysctlbyname(const char *name, void *value, size_t *size, void *replacement, size_t replacement_size) {
  if (!value || !*size || replacement || replacement_size) abort();
  if (refuses(name)) return -1;
  errno = says(name, "missing") ? ENOENT : says(name, "long") ? ENOMEM : 0;
  return errno ? -1 : 0;
}

kern_return_t task_get_special_port(mach_port_t task, int which, mach_port_t *port) {
  *port = task + which;
  return KERN_SUCCESS;
}

kern_return_t mach_port_deallocate(mach_port_t task, mach_port_t port) { return !(task && port); }

kern_return_t bootstrap_look_up(mach_port_t bootstrap, const char *name, mach_port_t *service) {
  *service = bootstrap;
  if (refuses(name)) return 1100;
  if (applied && says(name, "kr-one")) return 1;
  if (applied && says(name, "kr-negative")) return -308;
  return says(name, "missing") || (applied && says(name, "hidden")) ? 1102 : KERN_SUCCESS;
}
