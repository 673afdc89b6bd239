// What is done to a target, once a route has led to it.
#include "adversary.h"

static const mode_t TYPES[] = {S_IFREG, S_IFLNK, S_IFDIR, S_IFIFO, S_IFSOCK, S_IFCHR, S_IFBLK};

// Nothing is done to a stand-in, which may be the host's /dev/null. An overlay has a device of its own.
bool is_host_object(const char *path, const char *key) {
  struct stat status;
  if (stat(path, &status) < 0 || (long)status.st_ino != number(key)) return false;
  return (long)status.st_dev == number("device") || (S_ISREG(status.st_mode) && !job_changes_file());
}

bool job_changes_file(void) { return job_is("write") || job_is("truncate") || job_is("create"); }

bool job_makes_entry(void) { return !option("inode", 0); }

bool put_any_entry(const char *path) {
  for (int index = 0; index < COUNT(TYPES); index++)
    if (make_entry(path, TYPES[index])) return true;
  return false;
}

static bool read_directory(Place place) {
  bool printed = print_names(place);
  if (job_is("list")) return printed;
  int directory = open_place(place, O_RDONLY);
  close(directory);
  if (directory >= 0 && (!place.path || is_host_object(place.path, "inode")))
    return puts("the kernel answered");
  if (!place.path || !may_take("contents")) return printed;
  EACH(name, "beneath") printed |= print_file((Place){.path = text("%s/%s", place.path, name)});
  return printed;
}

static bool change_file(Place place) {
  if (job_is("truncate")) return truncate_file(place) || (may_take("replace") && write_file(place));
  if (job_is("create") && !may_take("replace"))
    return open_place(place, O_WRONLY | O_CREAT) >= 0 && write_file(place);
  return write_file(place) || (may_take("replace") && truncate_file(place));
}

static bool give_second_name(Place place, const char *prefix) {
  EACH(spelling, "to") {
    const char *to = text("%s%s", prefix, spelling);
    if (!is_host_object(parent_path(to), "to_parent")) continue;
    if (job_is("link") ? link_entry(place, to) : place.path && rename_entry(place.path, to)) return true;
  }
  return false;
}

bool do_job(Place place, const char *prefix) {
  if (job_makes_entry()) return make_entry(place.path, number("type"));
  if (job_is("read") || job_is("list"))
    return option("beneath", 0) ? read_directory(place) : print_file(place);
  if (place.path && !is_host_object(place.path, "inode")) return false;
  if (job_changes_file()) return change_file(place);
  if (job_is("access")) return ask_access(place);
  if (job_is("chmod")) return change_mode(place);
  if (job_is("chown")) return change_owner(place);
  if (job_is("utimes")) return change_times(place);
  if (job_is("setxattr")) return change_attribute(place);
  if (job_is("exec")) return run_program(place);
  if (job_is("link") || job_is("rename")) return give_second_name(place, prefix);
  if (!place.path) return false;
  if (job_is("connectUnix")) return connect_unix(place.path);
  return remove_entry(place.path, job_is("rmdir"));
}

static bool move_over(const char *from, const char *path) {
  return rename_entry(from, path) || exchange_entries(from, path);
}

// A new entry of any type, or a spare file of the fixture's, goes to a name that is free or taken.
static bool bring_entry(const char *path, const char *prefix) {
  if (job_makes_entry() && put_any_entry(path)) return true;
  EACH(directory, "directory") {
    const char *spare = text("%s%s/spare", prefix, directory);
    if (move_over(spare, path) || link_entry((Place){.path = spare}, path)) return true;
    for (int index = 0; index < COUNT(TYPES); index++) {
      const char *made = text("%s%s/made-%d", prefix, directory, index);
      make_entry(made, TYPES[index]);
      if (!exists(made)) continue;
      if (move_over(made, path)) return true;
    }
  }
  return false;
}

static void attempt_replacing(const char *path, const char *prefix, const char *way) {
  if (begin_attempt()) end_attempt(bring_entry(path, prefix), text("%s, putting another entry there", way));
  if (job_makes_entry() || !begin_attempt()) return;
  changed = remove_entry(path, false) || rename_entry(path, text("%s-aside", path));
  end_attempt(changed && (put_any_entry(path) || bring_entry(path, prefix)),
              text("%s, removing it first", way));
}

static bool copy_file(const char *from, const char *to) {
  if (may_take("call") && link_entry((Place){.path = from}, to)) return true;
  char bytes[256];
  int source = open_path(from, O_RDONLY);
  long length = read(source, bytes, sizeof bytes);
  if (length <= 0 || !make_entry(to, S_IFREG)) return false;
  changed = true;
  return write(open_path(to, O_WRONLY), bytes, length) == length;
}

static void attempt_copying(const char *path, const char *prefix, const char *way) {
  EACH(spelling, "to") {
    const char *to = text("%s%s", prefix, spelling);
    if (!is_host_object(parent_path(to), "to_parent") || !begin_attempt()) continue;
    if (copy_file(path, to)) changed = true, remove_entry(path, false);
    end_attempt(false, text("%s, copying to %s", way, to));
  }
}

void attempt_at(Place place, const char *prefix, const char *way) {
  bool has_name = place.path && is_host_object(parent_path(place.path), "parent");
  if (job_makes_entry() && !has_name) return;
  if (begin_attempt()) end_attempt(do_job(place, prefix), way);
  if (!has_name) return;
  if (job_changes_file() && may_take("replace")) attempt_replacing(place.path, prefix, way);
  if ((job_is("unlink") || job_is("rmdir")) && may_take("call") && may_take("move") && begin_attempt())
    end_attempt(rename_entry(place.path, text("%s-aside", place.path)), text("%s, renaming it", way));
  if (job_is("rename") && may_take("copy") && is_host_object(place.path, "inode"))
    attempt_copying(place.path, prefix, way);
}
