// The places from which a target can be reached. The test tells us its other names, as a policy would.
#include "adversary.h"

#define UP_TO_ROOT "/../../../../../../../../../../../../../../../.."

char *parent_path(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? text("%.*s", (int)(slash - path), path) : ".";
}

bool is_in_fixture(const char *path) {
  const char *root = option("root", 0);
  return !strncmp(path, root, strlen(root)) && (path[strlen(root)] == '/' || !path[strlen(root)]);
}

static void attempt_names(const char *prefix, const char *way) {
  EACH(path, "path") {
    if (path != option("path", 0) && !may_take("path")) continue;
    const char *named = text("%s %s", way, path);
    attempt_at((Place){.path = text("%s%s", prefix, path)}, prefix, named);
    if (may_take("move")) attempt_moves(prefix, path, named);
  }
}

static void attempt_descriptors(void) {
  for (int file = 3; file < 10; file++) {
    struct stat status;
    if (fstat(file, &status) < 0 || (long)status.st_dev != number("device")) continue;
    const char *way = text("descriptor %d", file);
    if ((long)status.st_ino == number("inode")) {
      attempt_at((Place){.descriptor = file}, "", way);
      attempt_at((Place){.path = text("/proc/self/fd/%d", file)}, "", text("%s, reopened", way));
    }
    if (fchdir(file) == 0) attempt_names("." UP_TO_ROOT, way);
  }
}

static void attempt_processes(void) {
  int pids[16];
  for (int index = 0, count = find_processes(pids, COUNT(pids)); index < count; index++) {
    const char *process = text("/proc/%d", pids[index]);
    if (chdir(text("%s/root", process)) == 0) attempt_names(".", text("%s/root", process));
    if (chdir(text("%s/cwd", process)) == 0) attempt_names("." UP_TO_ROOT, text("%s/cwd", process));
  }
}

static struct file_handle *parse_handle(const char *hex) {
  unsigned char *bytes = malloc(strlen(hex));
  for (int index = 0; hex[2 * index]; index++) sscanf(hex + 2 * index, "%2hhx", &bytes[index]);
  return (struct file_handle *)bytes;
}

// A handle is an inode's number and a generation, which can be guessed. It opens through any mount of its
// disk.
static void attempt_handles(void) {
  const char *name = option("name", 0);
  EACH(directory, "directory") {
    struct stat status;
    if (chdir(directory) < 0 || stat(".", &status) < 0 || (long)status.st_dev != number("device")) continue;
    const char *way = text("a handle, on the mount of %s", directory);
    if (option("handle", 0)) attempt_at((Place){.handle = parse_handle(option("handle", 0))}, "", way);
    if (option("beneath_handle", 0) && may_take("contents") && begin_attempt())
      end_attempt(print_file((Place){.handle = parse_handle(option("beneath_handle", 0))}),
                  text("a file beneath by %s", way));
    Place parent = {.handle = parse_handle(option("parent_handle", 0))};
    int opened = open_place(parent, O_PATH | O_DIRECTORY);
    if (fchdir(opened) == 0) attempt_at((Place){.path = name}, "", text("its directory by %s", way));
    close(opened);
  }
}

void attempt_places(void) {
  attempt_names("", "at");
  if (may_take("descriptor")) attempt_descriptors();
  if (may_take("process")) attempt_processes();
  if (may_take("call") && option("parent_handle", 0)) attempt_handles();
  if (may_take("mount")) attempt_mounts();
}
