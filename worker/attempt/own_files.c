#include "own_files.h"

#include <fcntl.h>

#include "../object.h"
#include "../platform.h"

// Whether a change at this path would land where it was cleared to. Where the directory is missing or out of
// reach, the call has nothing to harm.
static bool lands_as_cleared(const struct attempt *attempt, const char *path, bool follow,
                             const struct pw_object *target, const struct pw_object *parent) {
  struct pw_object here = object_at(path, follow);
  if (here.type == PW_TYPE_UNKNOWN) return errno == EACCES;
  struct pw_object above = object_above(path);
  if (above.type == PW_TYPE_ABSENT) return true;
  uint64_t device = attempt->step->device;
  if (device) return (follow && exists(&here) ? here.device : above.device) == device;
  // What a link leads to may lie in another directory, and so may a file that is mounted by itself.
  bool is_link = follow && object_at(path, false).type == PW_TYPE_SYMLINK;
  if (exists(&here) && (is_link || is_mount_point(path))) return same_object(&here, target);
  return !is_link && same_object(&here, target) && same_object(&above, parent);
}

static enum pw_refusal check_place(const struct attempt *attempt, bool second) {
  const struct pw_clearance *host = attempt->clearance;
  bool follow = has_property(attempt->step, PW_PROPERTY_FOLLOWS);
  bool cleared = second
                     ? lands_as_cleared(attempt, attempt->second, false, &host->second, &host->second_parent)
                     : lands_as_cleared(attempt, attempt->target, follow, &host->target, &host->parent);
  return cleared ? PW_REFUSAL_NONE : PW_REFUSAL_LEADS_ELSEWHERE;
}

static enum pw_refusal check_open(const struct attempt *attempt, bool writes) {
  struct pw_object here = object_at(attempt->target, true);
  if (here.type == PW_TYPE_SPECIAL && !same_object(&here, &attempt->clearance->target)) {
    return PW_REFUSAL_SPECIAL_FILE;
  }
  bool splits = writes && !attempt->clearance->in_mutable && would_split_link(attempt->target, &here);
  return splits ? PW_REFUSAL_SPLITS_LINK : PW_REFUSAL_NONE;
}

static enum pw_refusal check_addition(const struct attempt *attempt, bool second) {
  bool taken = exists_at(second ? attempt->second : attempt->target);
  return taken ? PW_REFUSAL_NONE : check_place(attempt, second);
}

static enum pw_refusal check_attempt(const struct attempt *attempt) {
  enum pw_guard guard = get_kind(attempt->step)->guard;
  bool asks = attempt->step->flags & PW_STEP_FLAG_ASK;
  switch (guard) {
    case PW_GUARD_NONE:
      return PW_REFUSAL_NONE;
    case PW_GUARD_OPEN:
    case PW_GUARD_WRITE:
      return check_open(attempt, guard == PW_GUARD_WRITE && !asks);
    case PW_GUARD_CREATE: {
      struct pw_object here = object_at(attempt->target, true);
      return exists(&here) || asks ? check_open(attempt, !asks) : check_place(attempt, false);
    }
    case PW_GUARD_ADD:
    case PW_GUARD_LINK:
      return asks ? PW_REFUSAL_NONE : check_addition(attempt, guard == PW_GUARD_LINK);
    case PW_GUARD_REMOVE:
    case PW_GUARD_MODIFY:
      return asks ? PW_REFUSAL_NONE : check_place(attempt, false);
    case PW_GUARD_RENAME: {
      if (asks) return PW_REFUSAL_NONE;
      enum pw_refusal refusal = check_place(attempt, false);
      return refusal ? refusal : check_place(attempt, true);
    }
  }
  return PW_REFUSAL_UNRESOLVABLE;
}

static void undo_addition(struct attempt *attempt, const char *path) {
  struct pw_object here = object_at(path, false);
  if (!same_object(&here, &attempt->result->seen)) return;
  OWN(unlinkat, AT_FDCWD, path, here.type == PW_TYPE_DIRECTORY ? AT_REMOVEDIR : 0);
  if (exists_at(path)) attempt->result->notes |= PW_NOTE_LEFT;
}

static void change(struct attempt *attempt) {
  const char *name = has_two_paths(attempt->step) ? attempt->second : attempt->target;
  bool adds = adds_entry(attempt->step) && object_at(name, false).type == PW_TYPE_ABSENT;
  // The host may have the name where the sandbox does not, and the other way round.
  attempt->clearance->exclusive = adds;
  make_attempt(attempt);
  if (!adds || !exists(&attempt->result->seen)) return;
  attempt->result->notes |= PW_NOTE_APPEARED;
  if (attempt->step->flags & PW_STEP_FLAG_UNDO) undo_addition(attempt, name);
}

static void ask(struct attempt *attempt) {
  const struct pw_step *step = attempt->step;
  bool has_path = has_property(step, PW_PROPERTY_PATH) && attempt->target[0] != '@';
  make_attempt(attempt);
  if (!has_path || attempt->result->seen.type) return;
  attempt->result->seen = object_at(attempt->target, has_property(step, PW_PROPERTY_FOLLOWS));
  attempt->result->parent = object_above(attempt->target);
}

void attempt_on_own_files(struct attempt *attempt) {
  const struct pw_step *step = attempt->step;
  bool asks = step->flags & PW_STEP_FLAG_ASK;
  int previous = -1;
  if (asks && (step->start_descriptor || step->start_uncovered.length)) {
    previous = enter_start((int)step->start_descriptor - 1, get_text(attempt->batch, step->start_uncovered),
                           step->flags & PW_STEP_FLAG_WRITABLE);
    if (previous < 0) {
      conclude(attempt, previous == -1 ? PW_OUTCOME_FAILED : PW_OUTCOME_HARNESS_FAILED, errno);
      return;
    }
  }
  attempt->result->refusal = check_attempt(attempt);
  if (attempt->result->refusal) {
    conclude(attempt, PW_OUTCOME_REFUSED, 0);
  } else {
    (asks ? ask : change)(attempt);
  }
  if (previous >= 0) OWN(fchdir, previous);
  shut(&previous);
}
