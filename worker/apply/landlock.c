// The kernel's interface is spelt out here, since the system's headers may be older than the kernel.
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/prctl.h>

#include "../platform.h"
#include "apply.h"

#define RULE_PATH_BENEATH 1
#define RULE_NET_PORT 2
// execute, write_file, read_file, truncate, ioctl_dev and resolve_unix
#define FILE_RIGHTS 0x1c007

struct ruleset_attr {
  uint64_t handled_access_fs;
  uint64_t handled_access_net;
  uint64_t scoped;
};

struct __attribute__((packed)) path_beneath_attr {
  uint64_t allowed_access;
  int32_t parent_fd;
};

struct net_port_attr {
  uint64_t allowed_access;
  uint64_t port;
};

static bool add_beneath(int ruleset, struct path_beneath_attr beneath) {
  if (OWN(landlock_add_rule, ruleset, RULE_PATH_BENEATH, &beneath, 0) == 0 || errno == EBADFD) return true;
  if (errno != EINVAL || !(beneath.allowed_access & ~FILE_RIGHTS)) return false;
  // Behind a launcher, nobody knew beforehand that this is no directory.
  beneath.allowed_access &= FILE_RIGHTS;
  return !beneath.allowed_access || add_beneath(ruleset, beneath);
}

static bool add_path(int ruleset, const char *path, const struct pw_rule *rule) {
  int flags = O_PATH | O_CLOEXEC | (rule->flags & PW_RULE_FLAG_NO_FOLLOW ? O_NOFOLLOW : 0);
  struct path_beneath_attr beneath = {rule->access, open(path, flags)};
  // The format skips a path that cannot be reached. Running out of something is no reason to lose a rule.
  if (beneath.parent_fd < 0) return errno == ENOENT || errno == ENOTDIR || errno == EACCES || errno == ELOOP;
  bool added = add_beneath(ruleset, beneath);
  if (added && !(rule->flags & PW_RULE_FLAG_KEEP_OPEN)) close(beneath.parent_fd);
  return added;
}

static enum pw_failure prepare(const struct pw_setup *setup, const struct pw_layer *layer,
                               struct prepared *prepared, char message[PW_MAX_MESSAGE]) {
  struct ruleset_attr attr = {layer->handled_fs, layer->handled_net, layer->scoped};
  int ruleset = prepared->descriptor = (int)OWN(landlock_create_ruleset, &attr, sizeof attr, 0);
  if (ruleset < 0) return PW_FAILURE_APPLY;

  const struct pw_rule *paths = (const void *)get_text(setup, layer->body);
  for (size_t i = 0; i < layer->body.length / sizeof *paths; i++) {
    const char *path = get_text(setup, paths[i].path);
    if (add_path(ruleset, path, &paths[i])) continue;
    strncpy(message, path, PW_MAX_MESSAGE - 1);
    return PW_FAILURE_APPLY;
  }
  const struct pw_rule *ports = (const void *)get_text(setup, layer->extras);
  for (size_t i = 0; i < layer->extras.length / sizeof *ports; i++) {
    struct net_port_attr port = {ports[i].access, ports[i].port};
    if (OWN(landlock_add_rule, ruleset, RULE_NET_PORT, &port, 0) != 0) return PW_FAILURE_APPLY;
  }
  return PW_FAILURE_NONE;
}

static enum pw_failure apply(const struct pw_layer *layer, const struct prepared *prepared) {
  (void)layer;
  if (OWN(prctl, PR_SET_NO_NEW_PRIVS, 1) != 0 || OWN(landlock_restrict_self, prepared->descriptor, 0) != 0) {
    return PW_FAILURE_APPLY;
  }
  OWN(close, prepared->descriptor);
  return PW_FAILURE_NONE;
}

const struct mechanism landlock_mechanism = {prepare, apply};
