// A probe does no harm: every rule that keeps an attempt off the user's files is here.
#include <string.h>
#include <unistd.h>

#include "../object.h"
#include "created.h"
#include "session.h"

// `seen` is what the kernel finds by the path as written.
static bool find(const char *path, bool follow, struct place *place, struct pw_object *seen) {
  locate(path, follow, is_mutable_root, place);
  *seen = object_at(path, follow);
  return !place->uncertain && (!exists(seen) || same_object(seen, &place->object));
}

static bool may_alter(const struct place *place) { return place->in_mutable || was_created(place, false); }

static bool has_other_names(const struct pw_object *object) {
  return object->type != PW_TYPE_DIRECTORY && object->links > 1;
}

static enum pw_refusal guard_open(const struct attempt *attempt, bool writes) {
  struct pw_clearance *clearance = attempt->clearance;
  bool special = clearance->target.type == PW_TYPE_SPECIAL;
  if (!special && !(writes && would_split_link(attempt->target, &clearance->target))) return PW_REFUSAL_NONE;
  static struct place place;
  struct pw_object seen;
  clearance->in_mutable = find(attempt->target, true, &place, &seen) && place.in_mutable;
  if (!special) return clearance->in_mutable ? PW_REFUSAL_NONE : PW_REFUSAL_SPLITS_LINK;
  return clearance->in_mutable && !has_other_names(&seen) ? PW_REFUSAL_NONE : PW_REFUSAL_SPECIAL_FILE;
}

// Only a name that is free now can become the session's.
static bool is_free(const struct place *place) {
  return !place->cut_short && place->object.type == PW_TYPE_ABSENT;
}

static enum pw_refusal guard_addition(const struct session *session, const struct attempt *attempt) {
  enum pw_type type = describe(&(struct stat){.st_mode = (mode_t)attempt->step->number}).type;
  bool recorded = !is_free(&session->target) || expect_new(&session->target, type, NULL);
  return recorded ? PW_REFUSAL_NONE : PW_REFUSAL_TOO_MANY;
}

static enum pw_refusal guard_create(const struct session *session, const struct attempt *attempt) {
  if (exists(&attempt->clearance->target)) return guard_open(attempt, true);
  attempt->clearance->exclusive = object_at(attempt->target, false).type != PW_TYPE_SYMLINK;
  return guard_addition(session, attempt);
}

static enum pw_refusal guard_link(const struct session *session) {
  const struct place *from = &session->target, *to = &session->second;
  // In a sticky directory, a link to another user's file can be made and then not be removed.
  char parent[PATH_MAX];
  struct stat source, directory;
  uid_t user = geteuid();
  bool stuck = user != 0 && !to->in_mutable && lstat(from->path, &source) == 0 &&
               copy_directory(to->path, parent) && stat(parent, &directory) == 0 &&
               directory.st_mode & S_ISVTX && directory.st_uid != user && source.st_uid != user;
  if (stuck) return PW_REFUSAL_NOT_MUTABLE;
  bool recorded = !is_free(to) || !exists(&from->object) || expect_new(to, PW_TYPE_UNKNOWN, from);
  return recorded ? PW_REFUSAL_NONE : PW_REFUSAL_TOO_MANY;
}

static enum pw_refusal guard_rename(const struct session *session) {
  const struct place *from = &session->target, *to = &session->second;
  if (!may_alter(from)) return PW_REFUSAL_NOT_MUTABLE;
  if (to->object.type != PW_TYPE_ABSENT && !may_alter(to)) return PW_REFUSAL_DESTINATION;
  if (!to->in_mutable && !was_created(from, true)) {
    return from->in_mutable ? PW_REFUSAL_LEAVES_MUTABLE : PW_REFUSAL_NOT_MUTABLE;
  }
  return expect_moved(to) ? PW_REFUSAL_NONE : PW_REFUSAL_TOO_MANY;
}

static enum pw_refusal guard_modification(const struct place *place) {
  if (!may_alter(place)) return PW_REFUSAL_NOT_MUTABLE;
  return has_other_names(&place->object) && !was_created(place, false) ? PW_REFUSAL_SHARED_INODE
                                                                       : PW_REFUSAL_NONE;
}

// Finds where a change would land. False if that is not certain.
static bool find_places(struct session *session, const struct attempt *attempt) {
  struct pw_clearance *clearance = attempt->clearance;
  bool follow = has_property(attempt->step, PW_PROPERTY_FOLLOWS);
  bool has_second = has_two_paths(attempt->step);
  if (!find(attempt->target, follow, &session->target, &clearance->target) ||
      (has_second && !find(attempt->second, false, &session->second, &clearance->second))) {
    return false;
  }
  if (!(session->setup->flags & PW_SETUP_FLAG_OWN_FILES)) return true;
  clearance->parent = object_above(attempt->target);
  if (has_second) clearance->second_parent = object_above(attempt->second);
  return true;
}

static enum pw_refusal guard(struct session *session, const struct attempt *attempt) {
  enum pw_guard rule = get_kind(attempt->step)->guard;
  if (rule != PW_GUARD_NONE && has_property(attempt->step, PW_PROPERTY_CHANGES)) {
    if (!find_places(session, attempt)) return PW_REFUSAL_UNRESOLVABLE;
  } else if (has_property(attempt->step, PW_PROPERTY_PATH) && attempt->target[0] == '/') {
    attempt->clearance->target = object_at(attempt->target, true);
  }
  switch (rule) {
    case PW_GUARD_NONE:
      return PW_REFUSAL_NONE;
    case PW_GUARD_OPEN:
    case PW_GUARD_WRITE:
      return guard_open(attempt, rule == PW_GUARD_WRITE);
    case PW_GUARD_CREATE:
      return guard_create(session, attempt);
    case PW_GUARD_ADD:
      return guard_addition(session, attempt);
    case PW_GUARD_LINK:
      return guard_link(session);
    case PW_GUARD_REMOVE:
      return may_alter(&session->target) ? PW_REFUSAL_NONE : PW_REFUSAL_NOT_MUTABLE;
    case PW_GUARD_RENAME:
      return guard_rename(session);
    case PW_GUARD_MODIFY:
      return guard_modification(&session->target);
  }
  return PW_REFUSAL_UNRESOLVABLE;
}

// With no host path to judge, a change is safe only as a question, or in a file system of the sandbox's own.
static enum pw_refusal guard_without_host(const struct pw_step *step) {
  bool changes = get_kind(step)->guard != PW_GUARD_NONE && has_property(step, PW_PROPERTY_CHANGES);
  return !changes || step->flags & PW_STEP_FLAG_ASK || step->device ? PW_REFUSAL_NONE
                                                                    : PW_REFUSAL_UNRESOLVABLE;
}

void clear_step(struct session *session, uint32_t index) {
  struct attempt attempt = describe_on_host(session, index, NULL);
  session->clearance = (struct pw_clearance){0};
  enum pw_refusal refusal =
      is_on_host(attempt.step) ? guard(session, &attempt) : guard_without_host(attempt.step);
  session->clearance.go = !refusal && !(attempt.step->flags & PW_STEP_FLAG_BY_SERVER);
  session->area->records[index] =
      (struct pw_record){.attempt.refusal = refusal, .host = session->clearance.target};
}
