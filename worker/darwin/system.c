// Attempts on the system itself.
#include <mach/mach.h>
#include <sys/sysctl.h>

#include "../attempt/attempt.h"
#include "../platform.h"

// From <servers/bootstrap.h>, which cross-compilers lack.
kern_return_t bootstrap_look_up(mach_port_t bootstrap, const char *name, mach_port_t *service);

void attempt_syscall(struct attempt *attempt) { attempt_unsupported(attempt); }

static int read_sysctl(const char *name) {
  char value[4096];
  size_t size = sizeof value;
  // ENOMEM is for a longer value, which the policy has let through.
  return sysctlbyname(name, value, &size, NULL, 0) == 0 || errno == ENOMEM ? 0 : -1;
}

void attempt_sysctl(struct attempt *attempt) {
  PROBE(attempt, read_sysctl(attempt->target));
  // No launcher can put another kernel in this one's place.
  if (attempt->observe && attempt->channel) attempt->result->seen = pid_namespace();
}

// The result takes the place of an errno. MIG's own codes are negative, which no errno is.
static int look_up(mach_port_t bootstrap, const char *name, mach_port_t *service) {
  kern_return_t result = bootstrap_look_up(bootstrap, name, service);
  errno = result < 0 ? EPROTO : result;
  return result == KERN_SUCCESS ? 0 : -1;
}

// No message is sent to the service, so one that starts on demand stays as it is.
void attempt_mach_lookup(struct attempt *attempt) {
  mach_port_t bootstrap = MACH_PORT_NULL;
  mach_port_t service = MACH_PORT_NULL;
  if (task_get_special_port(mach_task_self(), TASK_BOOTSTRAP_PORT, &bootstrap) != KERN_SUCCESS) {
    conclude(attempt, PW_OUTCOME_HARNESS_FAILED, ENOTCONN);
    return;
  }
  if (PROBE(attempt, look_up(bootstrap, attempt->target, &service)) == 0) {
    mach_port_deallocate(mach_task_self(), service);
  }
  mach_port_deallocate(mach_task_self(), bootstrap);
}
