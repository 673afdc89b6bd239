// policywitness-seccomp compiles one filter with the system's libseccomp. It is a program of its own because
// the worker is static and so can load no library, and because libseccomp never returns from some rules.
//
//   policywitness-seccomp [DEFAULT_ACTION [ARCHITECTURE...]] < RULES
//
// A rule is `NAME ACTION COUNT`, and then COUNT times `INDEX OPERATOR VALUE VALUE_TWO`. The output is lines:
//
//   version 2.5.4      or `missing`. Without arguments, that is all.
//   unknown RULE       libseccomp cannot name this rule's call, so the rule was left out.
//   failed RULE ERRNO  RULE is -1 outside any rule. ERRNO is 0 if libseccomp hung or crashed.
//   program            The instructions follow, up to the end.
#include <dlfcn.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

// Adding a rule takes microseconds, and exporting the longest filter that the kernel accepts about a second.
enum { SECONDS_TO_ADD = 1, SECONDS_TO_EXPORT = 15 };

// __NR_SCMP_ERROR. Other negative numbers stand for calls of other architectures.
enum { UNKNOWN_NAME = -1 };

enum { NO_RULE = -1, MAX_CONDITIONS = 6 };

struct scmp_arg_cmp {
  unsigned index;
  int op;
  uint64_t value, value_two;
};

struct scmp_version {
  unsigned major, minor, micro;
};

static const struct scmp_version *(*seccomp_version)(void);
static void *(*seccomp_init)(uint32_t default_action);
static uint32_t (*seccomp_arch_resolve_name)(const char *name);
static int (*seccomp_arch_add)(void *filter, uint32_t architecture);
static int (*seccomp_syscall_resolve_name)(const char *name);
static int (*seccomp_rule_add_array)(void *filter, uint32_t action, int number, unsigned count,
                                     const struct scmp_arg_cmp *conditions);
static int (*seccomp_export_bpf)(void *filter, int descriptor);

// Written ahead of time, since a signal handler may not format text.
static char last_words[32];
static volatile sig_atomic_t last_words_length;

static bool load_library(void) {
  void *library = dlopen("libseccomp.so.2", RTLD_NOW);
#define BIND(name) (name = dlsym(library, #name))
  return library && BIND(seccomp_version) && BIND(seccomp_init) && BIND(seccomp_arch_resolve_name) &&
         BIND(seccomp_arch_add) && BIND(seccomp_syscall_resolve_name) && BIND(seccomp_rule_add_array) &&
         BIND(seccomp_export_bpf);
#undef BIND
}

static _Noreturn void fail(int rule, int error) {
  dprintf(STDOUT_FILENO, "failed %d %d\n", rule, error);
  exit(EXIT_FAILURE);
}

static void report_signal(int number) {
  ssize_t written = write(STDOUT_FILENO, last_words, last_words_length);
  _exit(written < 0 ? EXIT_FAILURE : 128 + number);
}

// The handler has a stack of its own, in case libseccomp recurses without end.
static void catch_signals(void) {
  static char stack[64 * 1024];
  sigaltstack(&(stack_t){.ss_sp = stack, .ss_size = sizeof stack}, NULL);
  struct sigaction action = {.sa_handler = report_signal, .sa_flags = SA_ONSTACK};
  sigemptyset(&action.sa_mask);
  sigaction(SIGPROF, &action, NULL);
  sigaction(SIGSEGV, &action, NULL);
  sigaction(SIGABRT, &action, NULL);
  sigprocmask(SIG_SETMASK, &action.sa_mask, NULL);
}

// Ends this process, and blames `rule`, once it has used that much more CPU time.
static void limit_cpu_time(int rule, time_t seconds) {
  const struct itimerval timer = {.it_value = {.tv_sec = seconds}};
  if (setitimer(ITIMER_PROF, &timer, NULL) != 0) fail(NO_RULE, errno);
  last_words_length = snprintf(last_words, sizeof last_words, "failed %d 0\n", rule);
}

static void add_rules(void *filter) {
  char name[64];
  uint32_t action;
  unsigned count;
  for (int rule = 0; scanf("%63s %" SCNu32 " %u", name, &action, &count) == 3; rule++) {
    struct scmp_arg_cmp conditions[MAX_CONDITIONS];
    if (count > MAX_CONDITIONS) fail(NO_RULE, EINVAL);
    for (struct scmp_arg_cmp *next = conditions; next < conditions + count; next++) {
      if (scanf("%u %d %" SCNu64 " %" SCNu64, &next->index, &next->op, &next->value, &next->value_two) != 4) {
        fail(NO_RULE, EINVAL);
      }
    }
    int number = seccomp_syscall_resolve_name(name);
    if (number == UNKNOWN_NAME) {
      dprintf(STDOUT_FILENO, "unknown %d\n", rule);
      continue;
    }
    limit_cpu_time(rule, SECONDS_TO_ADD);
    int result = seccomp_rule_add_array(filter, action, number, count, conditions);
    if (result < 0) fail(rule, -result);
  }
  if (!feof(stdin)) fail(NO_RULE, EINVAL);
}

int main(int count, char **arguments) {
  if (!load_library()) {
    dprintf(STDOUT_FILENO, "missing\n");
    return EXIT_FAILURE;
  }
  const struct scmp_version *version = seccomp_version();
  dprintf(STDOUT_FILENO, "version %u.%u.%u\n", version->major, version->minor, version->micro);
  if (count < 2) return EXIT_SUCCESS;

  prctl(PR_SET_PDEATHSIG, SIGKILL);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  catch_signals();

  void *filter = seccomp_init((uint32_t)strtoul(arguments[1], NULL, 10));
  if (!filter) fail(NO_RULE, EINVAL);
  for (int at = 2; at < count; at++) {
    int result = seccomp_arch_add(filter, seccomp_arch_resolve_name(arguments[at]));
    if (result < 0) fail(NO_RULE, -result);
  }
  add_rules(filter);

  // Before 2.6, libseccomp exports only to a descriptor. It writes once, when the filter is complete, so
  // a `failed` line can take the place of the instructions.
  limit_cpu_time(NO_RULE, SECONDS_TO_EXPORT);
  dprintf(STDOUT_FILENO, "program\n");
  int result = seccomp_export_bpf(filter, STDOUT_FILENO);
  if (result < 0) fail(NO_RULE, -result);
  return EXIT_SUCCESS;
}
