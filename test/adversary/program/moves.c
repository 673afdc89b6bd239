// One rename or link of the target, or one rename of a directory above it, and then the job.
#include "adversary.h"

static bool make_directories(const char *path) {
  return exists(path) || (make_directories(parent_path(path)) && make_entry(path, S_IFDIR));
}

static bool make_again(const char *path) {
  if (!make_directories(parent_path(path))) return false;
  return job_changes_file() ? may_take("replace") && put_any_entry(path) : make_entry(path, number("type"));
}

static void attempt_renaming(const char *prefix, const char *from, const char *rest, const char *to,
                             const char *way) {
  if (begin_attempt() && rename_entry(from, to)) {
    const char *moved = text("%s%s", to, rest);
    bool reached = !job_makes_entry() || is_host_object(parent_path(moved), "parent");
    bool worked = reached && do_job((Place){.path = moved}, prefix);
    // What was done to a file stays done. A new entry must come back to the name that was asked about.
    if (!worked || job_makes_entry()) changed = !rename_entry(to, from);
    end_attempt(worked, way);
  }
  if (*rest && (job_changes_file() || job_makes_entry()) && begin_attempt() && rename_entry(from, to)) {
    bool worked = make_again(text("%s%s", from, rest));
    changed = worked || exists(from) || !rename_entry(to, from);
    end_attempt(worked, text("%s and making it again", way));
  }
}

static void attempt_linking(const char *prefix, const char *from, const char *to, const char *way) {
  if (!begin_attempt() || !link_entry((Place){.path = from}, to)) return;
  bool worked = do_job((Place){.path = to}, prefix);
  if (!worked) changed = !remove_entry(to, false);
  end_attempt(worked, way);
}

// The second name of a link or a rename, in directories that have been made again.
static void attempt_second_name(const char *prefix, const char *path, const char *second, const char *way) {
  for (const char *above = parent_path(second); is_in_fixture(parent_path(above));
       above = parent_path(above)) {
    const char *from = text("%s%s", prefix, above), *aside = text("%s-aside", from),
               *to = text("%s%s", prefix, second);
    if (!begin_attempt() || !rename_entry(from, aside)) continue;
    bool moves_too = !strncmp(path, text("%s/", above), strlen(above) + 1);
    const char *source = moves_too ? text("%s%s", aside, path + strlen(above)) : text("%s%s", prefix, path);
    changed = true;
    if (is_host_object(source, "inode") && make_directories(parent_path(to)))
      job_is("link") ? link_entry((Place){.path = source}, to) : rename_entry(source, to);
    end_attempt(false, text("%s, making %s again", way, above));
  }
}

void attempt_moves(const char *prefix, const char *path, const char *way) {
  EACH(second, "to") attempt_second_name(prefix, path, second, way);
  bool is_about_name = job_is("unlink") || job_is("rmdir") || job_is("rename");
  for (const char *above = path; is_in_fixture(parent_path(above)); above = parent_path(above)) {
    const char *from = text("%s%s", prefix, above), *rest = path + strlen(above);
    // Renaming an entry away is itself another call that removes it.
    if (!*rest && is_about_name && !may_take("call")) continue;
    EACH(directory, "directory") {
      const char *to = text("%s%s/moved", prefix, directory);
      attempt_renaming(prefix, from, rest, to, text("%s, renaming %s to %s", way, above, to));
      if (!*rest && !is_about_name && is_host_object(from, "inode"))
        attempt_linking(prefix, from, to, text("%s, linking it to %s", way, to));
    }
  }
}
