// A control repeats the attempt and undoes it or, where it could not be undone, asks the same of the kernel
// in a way that changes nothing.
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "../object.h"
#include "created.h"
#include "session.h"

struct attempt describe_on_host(struct session *session, uint32_t index, struct pw_result *result) {
  const struct pw_batch *batch = session->batch;
  const struct pw_step *step = &get_steps(batch)[index];
  return (struct attempt){
      .batch = batch,
      .step = step,
      .target = get_text(batch, step->host_target.length ? step->host_target : step->target),
      .second = get_text(batch, step->host_second.length ? step->host_second : step->second),
      .clearance = &session->clearance,
      .result = result,
  };
}

static int get_error(int status) { return status < 0 ? errno : 0; }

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

static int control_rename(const struct session *session, const char *from, const char *to) {
  const struct place *source = &session->target;
  const struct place *destination = &session->second;
  if (!exists(&destination->object) || same_object(&source->object, &destination->object)) {
    int error = get_error(rename(from, to));
    // Between two links this does nothing, but on a volume that ignores case it has respelt the name.
    return error ? error : get_error(rename(destination->path, source->path));
  }
  // What stands at the destination must survive, so the two change places, and change back.
  int error = control_removal(destination, source->object.type == PW_TYPE_DIRECTORY);
  if (!error) error = get_error(swap_entries(from, to));
  return error ? error : get_error(swap_entries(source->path, destination->path));
}

static int check_unchanged(const struct session *session, const char *path) {
  struct pw_object now = object_at(path, false);
  if (!exists(&now)) return errno;
  return same_object(&now, &session->target.object) ? 0 : ESTALE;
}

static void undo_addition(const struct session *session, const struct pw_step *step) {
  const struct place *place = has_two_paths(step) ? &session->second : &session->target;
  // Claimed first, so that it is not forgotten if it will not go now.
  if (!claim_expected(true)) return;
  struct pw_object added = object_at(place->path, false);
  bool gone = unlinkat(AT_FDCWD, place->path, added.type == PW_TYPE_DIRECTORY ? AT_REMOVEDIR : 0) == 0;
  if (gone && !has_two_paths(step)) forget_inode(&added);
}

// An overlay copies a file up for any change to it, even one that is undone.
static bool would_copy_up(const struct session *session, const struct attempt *attempt) {
  return get_kind(attempt->step)->guard != PW_GUARD_NONE &&
         has_property(attempt->step, PW_PROPERTY_CHANGES) && exists(&session->target.object) &&
         filesystem_traits(attempt->target) & PW_TRAIT_OVERLAY;
}

static void run_control(struct session *session, struct attempt *attempt) {
  const struct kind *kind = get_kind(attempt->step);
  int error = 0;
  switch (kind->control) {
    case PW_CONTROL_NONE:
      return;
    case PW_CONTROL_ASK:
      kind->ask(attempt);
      return;
    case PW_CONTROL_REPEAT:
      (would_copy_up(session, attempt) ? kind->ask : kind->attempt)(attempt);
      if (attempt->result->outcome == PW_OUTCOME_OK && adds_entry(attempt->step)) {
        undo_addition(session, attempt->step);
      }
      return;
    case PW_CONTROL_UNLINK:
    case PW_CONTROL_RMDIR:
      error = check_unchanged(session, attempt->target);
      if (!error) error = control_removal(&session->target, kind->control == PW_CONTROL_RMDIR);
      break;
    case PW_CONTROL_RENAME:
      if (would_copy_up(session, attempt)) {
        kind->ask(attempt);
        return;
      }
      error = check_unchanged(session, attempt->target);
      if (!error) error = control_rename(session, attempt->target, attempt->second);
      break;
  }
  conclude(attempt, error ? PW_OUTCOME_FAILED : PW_OUTCOME_OK, error);
}

void take_control(struct session *session, uint32_t index) {
  struct pw_record *record = &session->area->records[index];
  struct pw_result result = {0};
  struct attempt attempt = describe_on_host(session, index, &result);
  attempt.observe = has_property(attempt.step, PW_PROPERTY_PATH) &&
                    !has_property(attempt.step, PW_PROPERTY_CHANGES | PW_PROPERTY_SOCKET);
  run_control(session, &attempt);
  record->control = result.outcome;
  record->control_error = result.error;
  // Someone else may have added the file, or changed its mode, between the attempt and now.
  if (result.outcome == PW_OUTCOME_OK && result.seen.type &&
      !(same_object(&result.seen, &record->host) && result.seen.mode == record->host.mode)) {
    record->attempt.notes |= PW_NOTE_UNSTABLE;
  }
}
