#include "locate.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "object.h"
#include "platform.h"

#define MAX_LINKS 40

// What is known of a directory on the way.
struct level {
  size_t length;
  bool holds_mutable;
};

static struct level levels[PATH_MAX / 2 + 1];

// Puts a link's text in front of `rest`, which lies in `pending`.
static bool splice_link(const char *link, char pending[2 * PATH_MAX], const char *rest) {
  char text[PATH_MAX];
  ssize_t length = OWN(readlinkat, AT_FDCWD, link, text, sizeof text);
  size_t rest_size = strlen(rest) + 1;
  if (length <= 0 || (size_t)length + rest_size > 2 * PATH_MAX) return false;
  memmove(pending + length, rest, rest_size);
  memcpy(pending, text, (size_t)length);
  // The links in /proc lead where the kernel pleases, not where their text says.
  return strncmp(link, "/proc/", 6) != 0 || strcmp(link, "/proc/self") == 0;
}

void locate(const char *path, bool follow, bool (*is_mutable_root)(const struct pw_object *directory),
            struct place *place) {
  static char pending[2 * PATH_MAX];
  struct pw_object root = object_at("/", true);
  size_t depth = 0;
  levels[0] = (struct level){0, is_mutable_root && is_mutable_root(&root)};
  place->object = root;
  place->cut_short = false;
  place->rest = "";
  place->uncertain = strlen(path) >= PATH_MAX;
  strcpy(pending, place->uncertain ? "" : path);

  int links = 0;
  for (const char *next = pending; !place->uncertain && *(next += strspn(next, "/"));) {
    const char *name = next;
    size_t size = strcspn(name, "/");
    next += size;
    bool last = !next[strspn(next, "/")];
    if (size <= 2 && strncmp(name, "..", size) == 0) {
      if (size == 2 && depth) depth--;
      place->path[levels[depth].length] = '\0';
      place->object = object_at(depth ? place->path : "/", false);
      // No entry goes by this name, so none can be removed, renamed or added by it.
      place->uncertain = last && !follow;
      continue;
    }
    size_t length = levels[depth].length + 1 + size;
    if ((place->uncertain = length >= PATH_MAX)) break;
    place->path[levels[depth].length] = '/';
    memcpy(place->path + length - size, name, size);
    place->path[length] = '\0';
    place->object = object_at(place->path, false);

    if (place->object.type == PW_TYPE_SYMLINK && (follow || *next) && ++links <= MAX_LINKS) {
      // Systems disagree on whether a slash after a link follows it.
      place->uncertain = (last && !follow) || !splice_link(place->path, pending, next);
      next = pending;
      if (*next == '/') depth = 0;
      if (!next[strspn(next, "/")]) place->object = root;
      continue;
    }
    bool holds_mutable = levels[depth].holds_mutable || (is_mutable_root && is_mutable_root(&place->object));
    levels[++depth] = (struct level){length, holds_mutable};
    if (!last && place->object.type != PW_TYPE_DIRECTORY) {
      place->cut_short = true;
      place->rest = next;
      // macOS walks on from here: into a file's resource fork, or by /.vol/device/inode.
      place->uncertain = strstr(next, "/..namedfork/") || strncmp(place->path, "/.vol/", 6) == 0;
      place->object =
          (struct pw_object){.type = exists(&place->object) ? PW_TYPE_ABSENT : place->object.type};
      break;
    }
  }
  strcpy(place->path + levels[depth].length, depth ? "" : "/");
  place->in_mutable = depth && levels[depth - 1].holds_mutable;
}
