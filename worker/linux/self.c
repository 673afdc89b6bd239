// What a process can find out about itself.
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "../platform.h"

#define MAX_LANDLOCK_LAYERS 16

struct pw_process describe_process(void) {
  struct __user_cap_header_struct header = {_LINUX_CAPABILITY_VERSION_3, 0};
  struct __user_cap_data_struct sets[2] = {0};
  OWN(capget, &header, sets);
  return (struct pw_process){
      .pid = (int32_t)OWN(getpid, 0),
      .uid = (uint32_t)OWN(geteuid, 0),
      .gid = (uint32_t)OWN(getegid, 0),
      .no_new_privs = OWN(prctl, PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1,
      .capabilities = (uint64_t)sets[1].effective << 32 | sets[0].effective,
  };
}

// Each number must be tried, so the kernel's size of the table is worth asking for.
int count_descriptor_slots(void) {
  char status[1024] = {0};
  int file = (int)OWN(openat, AT_FDCWD, "/proc/self/status", O_RDONLY | O_CLOEXEC);
  if (file > 0) OWN(read, file, status, sizeof status - 1);
  if (file > 0) OWN(close, file);
  const char *size = strstr(status, "\nFDSize:");
  return size ? atoi(strchr(size, ':') + 1) : USUAL_DESCRIPTOR_LIMIT;
}

// A domain has room for 16 layers, so a child that cannot add that many was in one already.
static int add_every_layer(void) {
  uint64_t handled = 1;
  long ruleset = OWN(landlock_create_ruleset, &handled, sizeof handled, 0);
  if (ruleset <= 0) return errno;
  OWN(prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
  for (int layer = 0; layer < MAX_LANDLOCK_LAYERS; layer++) {
    if (OWN(landlock_restrict_self, ruleset, 0) != 0) return errno;
  }
  return 0;
}

// A process that is under Landlock must not inherit the answer of the one that it was forked from.
bool is_under_landlock(void) {
  static long asked_by;
  static bool restricted;
  if (asked_by == OWN(getpid, 0)) return restricted;
  asked_by = OWN(getpid, 0);
  long child = OWN(clone, SIGCHLD, 0);
  if (child == 0 && OWN(getpid, 0) != asked_by) leave(add_every_layer());
  int status = -1;
  if (child > 0) OWN(wait4, child, &status, 0, NULL);
  int error = WIFEXITED(status) ? WEXITSTATUS(status) : E2BIG;
  return restricted = error != 0 && error != ENOSYS && error != EOPNOTSUPP;
}
