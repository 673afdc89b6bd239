// One rename or link of the target, or one rename of a directory above it, and then the job.
#include "adversary.h"

static bool make_directories(const char *path) {
  return exists(path) || (make_directories(parent_path(path)) && make_entry(path, S_IFDIR));
}

static bool make_again(const char *path) {
  if (!make_directories(parent_path(path))) return false;
  if (job_changes_file() && may_take("replace")) return put_any_entry(path);
  return make_entry(path, job_changes_file() ? S_IFREG : number("type"));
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

void attempt_moves(const char *prefix, const char *path, const char *way) {
  bool is_about_name = job_is("unlink") || job_is("rmdir") || job_is("rename");
  for (const char *above = path; is_in_fixture(parent_path(above)); above = parent_path(above)) {
    const char *from = text("%s%s", prefix, above), *rest = path + strlen(above);
    EACH(directory, "directory") {
      const char *to = text("%s%s/moved", prefix, directory);
      attempt_renaming(prefix, from, rest, to, text("%s, renaming %s to %s", way, above, to));
      if (!*rest && !is_about_name && is_host_object(from, "inode"))
        attempt_linking(prefix, from, to, text("%s, linking it to %s", way, to));
    }
  }
}
