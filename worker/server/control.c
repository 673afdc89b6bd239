// A control repeats the attempt and undoes it or, where it could not be undone, asks the same of the kernel
// in a way that changes nothing.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "../attempt/attempt.h"
#include "../object.h"
#include "ledger.h"
#include "run.h"

static int error_of(int status) { return status < 0 ? errno : 0; }

static int check_empty(const struct place *place) {
  struct pw_object directory = place->object;
  add_traits(place->path, &directory);
  return directory.traits & PW_TRAIT_EMPTY ? 0 : directory.traits & PW_TRAIT_FILLED ? ENOTEMPTY : EACCES;
}

static int control_removal(const struct place *place, bool directory) {
  if ((place->object.type == PW_TYPE_DIRECTORY) != directory) return directory ? ENOTDIR : EISDIR;
  int error = check_removable(place->path, directory);
  return error || !directory ? error : check_empty(place);
}

// A sandbox that this process is in may allow writing and forbid truncating. Linux checks every permission
// before it finds that a new size is past the limit.
static int check_resizable(const char *path) {
#ifdef __linux__
  struct rlimit limit;
  struct stat status;
  if (stat(path, &status) != 0 || getrlimit(RLIMIT_FSIZE, &limit) != 0 ||
      setrlimit(RLIMIT_FSIZE, &(struct rlimit){0, limit.rlim_max}) != 0) {
    return errno;
  }
  signal(SIGXFSZ, SIG_IGN);
  int error = error_of(truncate(path, status.st_size + INT32_MAX));
  signal(SIGXFSZ, SIG_DFL);
  setrlimit(RLIMIT_FSIZE, &limit);
  return error == EFBIG ? 0 : error;
#else
  (void)path;
  return 0;
#endif
}

static int control_truncate(const struct place *place) {
  if (place->object.type != PW_TYPE_FILE) return place->object.type == PW_TYPE_DIRECTORY ? EISDIR : EINVAL;
  int file = open(place->path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
  return file < 0 || close(file) != 0 ? errno : check_resizable(place->path);
}

static int control_rename(const struct run *run, const char *from, const char *to) {
  const struct place *source = &run->target;
  const struct place *destination = &run->second;
  if (!exists(&destination->object) || same_object(&source->object, &destination->object)) {
    int error = error_of(rename(from, to));
    // Between two links this does nothing, but on a volume that ignores case it has respelt the name.
    return error ? error : error_of(rename(destination->path, source->path));
  }
  // What stands at the destination must survive, so the two change places, and change back.
  int error = control_removal(destination, source->object.type == PW_TYPE_DIRECTORY);
  if (!error) error = error_of(swap_entries(from, to));
  return error ? error : error_of(swap_entries(source->path, destination->path));
}

static int control_alteration(const struct run *run, const struct pw_step *step) {
  const char *path = text_of(run->plan, step->target);
  struct stat status;
  if (fstatat(AT_FDCWD, path, &status, step->kind == PW_KIND_TRUNCATE ? 0 : AT_SYMLINK_NOFOLLOW) != 0)
    return errno;
  struct pw_object now = describe(&status);
  if (!same_object(&now, &run->target.object)) return ESTALE;
  if (step->kind == PW_KIND_TRUNCATE) return control_truncate(&run->target);
  if (step->kind == PW_KIND_RENAME) return control_rename(run, path, text_of(run->plan, step->second));
  return control_removal(&run->target, step->kind == PW_KIND_RMDIR);
}

static void undo_addition(const struct run *run, const struct pw_step *step) {
  const struct place *place = step->kind == PW_KIND_LINK ? &run->second : &run->target;
  // Claimed first, so that it is not forgotten if it will not go now.
  if (!claim_entry(true)) return;
  struct pw_object added = object_at(place->path, false);
  bool gone = unlinkat(AT_FDCWD, place->path, step->kind == PW_KIND_MKDIR ? AT_REMOVEDIR : 0) == 0;
  if (gone && step->kind != PW_KIND_LINK) forget_inode(&added);
}

void take_control(struct run *run, uint32_t index) {
  const struct pw_step *step = &run->plan->steps[index];
  struct pw_record *record = &run->records[index];
  unsigned conduct = kind_of(step)->conduct;
  if (conduct & ALTERS && step->kind != PW_KIND_CHMOD) {
    record->control_error = control_alteration(run, step);
    record->control = record->control_error ? PW_OUTCOME_FAILED : PW_OUTCOME_OK;
    return;
  }
  struct pw_result result = {0};
  bool compares = !(conduct & (NO_PATH | IN_STEP));
  make_attempt(&(struct attempt){run->plan, index, &run->clearance, &result, .observe = compares});
  record->control = result.outcome;
  record->control_error = result.error;
  if (result.outcome != PW_OUTCOME_OK) return;
  if (conduct & ADDS) undo_addition(run, step);
  // Someone else may have added the file, or changed its mode, between the attempt and now.
  if (compares && result.seen.type &&
      !(same_object(&result.seen, &record->host) && result.seen.mode == record->host.mode)) {
    record->attempt.notes |= PW_NOTE_UNSTABLE;
  }
}
