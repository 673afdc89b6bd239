// Describes a file without opening it.
#pragma once

#include <stdbool.h>
#include <sys/stat.h>

#include "policywitness.h"

struct pw_object describe(const struct stat *status);
// PW_TYPE_ABSENT if nothing is there, PW_TYPE_UNKNOWN for any other failure.
struct pw_object object_at(const char *path, bool follow);
// The directory that holds a path's last component.
struct pw_object parent_of(const char *path);
// Adds what tells a stand-in from the real thing: whether a directory is empty, and the kind of file system.
void add_traits(const char *path, struct pw_object *object);

static inline bool exists(const struct pw_object *object) { return object->type > PW_TYPE_ABSENT; }

static inline bool same_object(const struct pw_object *a, const struct pw_object *b) {
  return a->type != PW_TYPE_UNKNOWN && a->type == b->type && a->device == b->device && a->inode == b->inode;
}
