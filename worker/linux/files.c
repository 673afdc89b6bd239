// Facts about files and namespaces on Linux.
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/statfs.h>
#include <sys/sysmacros.h>

#include "../platform.h"
#include "statx.h"

// Newer than the oldest headers that we build with.
#define SO_NETNS_COOKIE_OPTION 71
#define STATX_MOUNT_ROOT 0x2000
#define RENAME_EXCHANGE_FLAG 2
#define PIDFD_GET_PID_NAMESPACE_REQUEST 0xff05

#define MEMORY_DEVICES 1

struct directory_entry {
  uint64_t inode;
  int64_t offset;
  uint16_t length;
  uint8_t type;
  char name[];
};

int directory_traits(int descriptor, bool probed) {
  _Alignas(8) char buffer[1024];
  for (;;) {
    long length = probed ? RAW(getdents64, descriptor, buffer, sizeof buffer)
                         : OWN(getdents64, descriptor, buffer, sizeof buffer);
    if (length <= 0) return length == 0 ? PW_TRAIT_EMPTY : -1;
    for (long at = 0; at < length;) {
      const struct directory_entry *entry = (const void *)(buffer + at);
      if (strcmp(entry->name, ".") != 0 && strcmp(entry->name, "..") != 0) return PW_TRAIT_FILLED;
      at += entry->length;
    }
  }
}

int filesystem_traits(const char *path) {
  struct statfs status;
  if (OWN(statfs, path, &status) != 0) return 0;
  return status.f_type == OVERLAYFS_SUPER_MAGIC ? PW_TRAIT_OVERLAY
         : status.f_type == PROC_SUPER_MAGIC    ? PW_TRAIT_PROCFS
                                                : 0;
}

static bool extended_status(int directory, const char *path, int flags, struct statx *status) {
  return OWN(statx, directory, path, flags, STATX_INO | STATX_BTIME, status) == 0;
}

bool is_mount_point(const char *path) {
  struct statx status;
  return extended_status(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, &status) &&
         status.stx_attributes & STATX_MOUNT_ROOT;
}

bool has_file_capabilities(const char *path) {
  return OWN(getxattr, path, "security.capability", NULL, 0) > 0;
}

enum pw_type device_type(dev_t device) {
  if (major(device) != MEMORY_DEVICES) return PW_TYPE_SPECIAL;
  switch (minor(device)) {
    case 3:
      return PW_TYPE_NULL_DEVICE;
    case 5:  // zero
    case 7:  // full
    case 8:  // random
    case 9:  // urandom
      return PW_TYPE_INERT_DEVICE;
    default:
      return PW_TYPE_SPECIAL;
  }
}

uint64_t birth_stamp(const char *path) {
  uint64_t stamp = 0;
  struct statx status;
  if (extended_status(AT_FDCWD, path, AT_SYMLINK_NOFOLLOW, &status) && status.stx_mask & STATX_BTIME) {
    stamp = (uint64_t)status.stx_btime.tv_sec * 1000000000 + status.stx_btime.tv_nsec;
  }
  // Birth times are coarse. A file handle holds the inode's generation.
  struct {
    uint32_t length;
    int32_t type;
    uint8_t bytes[128];
  } handle = {.length = sizeof handle.bytes};
  int mount;
  if (OWN(name_to_handle_at, AT_FDCWD, path, &handle, &mount, 0) != 0) return stamp;
  for (uint32_t i = 0; i < handle.length; i++) stamp = stamp * 257 + handle.bytes[i];
  return stamp;
}

struct pw_object pid_namespace(void) {
  struct statx status;
  bool found = extended_status(AT_FDCWD, "/proc/self/ns/pid", 0, &status);
  if (!found) {
    // A sandbox may have no /proc.
    long self = OWN(pidfd_open, OWN(getpid, 0), 0);
    long space = OWN(ioctl, self, PIDFD_GET_PID_NAMESPACE_REQUEST, 0);
    found = space >= 0 && extended_status((int)space, "", AT_EMPTY_PATH, &status);
    OWN(close, space);
    OWN(close, self);
  }
  return found ? (struct pw_object){.inode = status.stx_ino, .type = PW_TYPE_NAMESPACE}
               : (struct pw_object){0};
}

struct pw_object network_namespace(int socket) {
  struct pw_object space = {0};
  socklen_t length = sizeof space.inode;
  if (OWN(getsockopt, socket, SOL_SOCKET, SO_NETNS_COOKIE_OPTION, &space.inode, &length) == 0) {
    space.type = PW_TYPE_NAMESPACE;
  }
  return space;
}

int check_removable(const char *path, bool directory) {
  if (is_mount_point(path)) return EBUSY;
  // A network file system leaves the check to its server, and only access(2) asks there in advance.
  char parent[PATH_MAX];
  if (access(dirname(strcpy(parent, path)), W_OK | X_OK) != 0) return errno;
  // A Landlock domain that this process is in tells the types apart. It judges even a rename that does
  // nothing.
  if (rename(path, path) != 0) return errno;
  // The call for the other type passes every permission check before it finds the type wrong.
  if (OWN(unlinkat, AT_FDCWD, path, directory ? 0 : AT_REMOVEDIR) == 0) return ESTALE;
  return errno == (directory ? EISDIR : ENOTDIR) ? 0 : errno;
}

int swap_entries(const char *first, const char *second) {
  return (int)OWN(renameat2, AT_FDCWD, first, AT_FDCWD, second, RENAME_EXCHANGE_FLAG);
}
