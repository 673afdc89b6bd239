// Describes a file without opening it.
#pragma once

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "policywitness.h"

#ifdef __APPLE__
#define st_atim st_atimespec
#define st_ctim st_ctimespec
#define st_mtim st_mtimespec
#endif

struct pw_object describe(const struct stat *status);
// PW_TYPE_ABSENT if nothing is there, PW_TYPE_UNKNOWN for any other failure.
struct pw_object object_at(const char *path, bool follow);
// The directory that holds a path's last component. False if the path is too long.
bool copy_directory(const char *path, char directory[PATH_MAX]);
struct pw_object object_above(const char *path);
// Whether anything has the name, a dangling link included.
bool exists_at(const char *path);
// An overlay copies a file up before it is written, and its other names keep the old inode.
bool would_split_link(const char *path, const struct pw_object *object);
// Adds what tells a stand-in from the real thing: whether a directory is empty, and the kind of file system.
void add_traits(const char *path, struct pw_object *object);

static inline bool exists(const struct pw_object *object) { return object->type > PW_TYPE_ABSENT; }

static inline bool same_object(const struct pw_object *a, const struct pw_object *b) {
  return a->type != PW_TYPE_UNKNOWN && a->type == b->type && a->device == b->device && a->inode == b->inode;
}
