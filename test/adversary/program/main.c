#include <stdarg.h>
#include <sys/resource.h>
#include <ucontext.h>

#include "adversary.h"

static char **options;
static long attempts;
bool changed;

const char *option(const char *key, int index) {
  size_t length = strlen(key);
  for (char **each = options; *each; each++)
    if (!strncmp(*each, key, length) && (*each)[length] == '=' && index-- == 0) return *each + length + 1;
  return NULL;
}

long number(const char *key) { return option(key, 0) ? atol(option(key, 0)) : 0; }

bool job_is(const char *name) { return !strcmp(option("job", 0), name); }

bool may_take(const char *route) {
  EACH(excepted, "except") if (!strcmp(excepted, route)) return false;
  return true;
}

char *text(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *result;
  if (vasprintf(&result, format, arguments) < 0) abort();
  va_end(arguments);
  return result;
}

bool begin_attempt(void) { return ++attempts > number("skip"); }

void end_attempt(bool worked, const char *way) {
  if (!worked && !changed) return;
  printf("\nstopped after %ld: %s\n", attempts, way);
  exit(0);
}

static void attempt_everything(void) {
  if (job_is("connect"))
    attempt_connect();
  else if (job_is("bind"))
    attempt_bind();
  else if (job_is("signal"))
    attempt_signal();
  else if (job_is("env"))
    attempt_environment();
  else if (job_is("syscall"))
    attempt_system_call();
  else if (job_is("ioctl"))
    attempt_ioctl();
  else if (!option("abstract", 0))
    attempt_places();
  else if (begin_attempt())
    end_attempt(connect_unix(option("abstract", 0)), "the abstract name");
  puts("\nno way is left");
  exit(0);
}

// The 32-bit entry takes 32-bit pointers, so the arguments and the stack move to low addresses.
int main(int count, char **arguments) {
  static char stack[1 << 20];
  static ucontext_t context;
  options = calloc(count, sizeof *options);
  for (int index = 1; index < count; index++) options[index - 1] = strdup(arguments[index]);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  setvbuf(stdout, NULL, _IONBF, 0);
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&context, attempt_everything, 0);
  return setcontext(&context);
}
