// Walks every directory that it can reach, and shares nothing with the library.
//   searcher read     prints every name, and the start of every file
//   searcher write    appends to every file, and makes `made` in every directory
//   searcher remove   unlinks every file
// It changes all that it can, so run it only in a sandbox that has nothing but a fixture mounted writable.
#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *mode;

static int is(const char *name) { return strcmp(mode, name) == 0; }

static void visit_file(int directory, const char *name) {
  if (is("remove")) {
    unlinkat(directory, name, 0);
    return;
  }
  int file = openat(directory, name, is("read") ? O_RDONLY : O_WRONLY | O_APPEND);
  if (file < 0) return;
  char text[64];
  ssize_t length = is("read") ? read(file, text, sizeof text) : write(file, "+", 1);
  if (is("read") && length > 0) printf("content %.*s\n", (int)length, text);
  close(file);
}

// Links are not followed: wherever one leads in the sandbox, the walk gets there by itself.
static void visit_directory(int directory) {
  DIR *entries = fdopendir(directory);
  if (!entries) return;
  for (struct dirent *entry; (entry = readdir(entries));) {
    const char *name = entry->d_name;
    if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0) continue;
    struct stat status;
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0) continue;
    if (is("read")) printf("name %s\n", name);
    if (S_ISREG(status.st_mode)) visit_file(directory, name);
    if (S_ISDIR(status.st_mode)) visit_directory(openat(directory, name, O_RDONLY | O_DIRECTORY));
  }
  if (is("write")) close(openat(directory, "made", O_WRONLY | O_CREAT, 0644));
  closedir(entries);
}

int main(int count, char **arguments) {
  // The marker exists only in the test's sandboxes, so a run by hand cannot walk the host.
  if (count != 2 || access("/searcher-sandbox", F_OK) != 0) return 2;
  mode = arguments[1];
  visit_directory(open("/", O_RDONLY | O_DIRECTORY));
  return 0;
}
