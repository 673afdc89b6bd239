// A probe does no harm: every rule that keeps an attempt off the user's files is here.
#include <libgen.h>
#include <string.h>
#include <unistd.h>

#include "../attempt/attempt.h"
#include "../object.h"
#include "ledger.h"
#include "run.h"

// `seen` is what the kernel finds by the path as written.
static bool find(const char *path, bool follow, struct place *place, struct pw_object *seen) {
  locate(path, follow, place);
  *seen = object_at(path, follow);
  return !place->uncertain && (!exists(seen) || same_object(seen, &place->object));
}

static bool may_alter(const struct place *place) { return place->in_mutable || was_created(place, false); }

static bool has_other_names(const struct pw_object *object) {
  return object->type != PW_TYPE_DIRECTORY && object->links > 1;
}

static enum pw_refusal guard_open(const char *path, const struct pw_object *object) {
  if (object->type != PW_TYPE_SPECIAL) return PW_REFUSAL_NONE;
  static struct place place;
  struct pw_object seen;
  bool own = find(path, true, &place, &seen) && place.in_mutable && !has_other_names(object);
  return own ? PW_REFUSAL_NONE : PW_REFUSAL_SPECIAL_FILE;
}

static enum pw_refusal guard_alteration(const struct run *run, enum pw_kind kind) {
  const struct place *target = &run->target;
  const struct place *second = &run->second;
  if (!may_alter(target)) return PW_REFUSAL_NOT_MUTABLE;
  if (kind == PW_KIND_TRUNCATE || kind == PW_KIND_CHMOD) {
    return has_other_names(&target->object) && !was_created(target, false) ? PW_REFUSAL_SHARED_INODE
                                                                           : PW_REFUSAL_NONE;
  }
  if (kind != PW_KIND_RENAME) return PW_REFUSAL_NONE;
  if (second->object.type != PW_TYPE_ABSENT && !may_alter(second)) return PW_REFUSAL_DESTINATION;
  if (second->in_mutable || was_created(target, true)) return PW_REFUSAL_NONE;
  return target->in_mutable ? PW_REFUSAL_LEAVES_MUTABLE : PW_REFUSAL_NOT_MUTABLE;
}

// In a sticky directory, a link to another user's file can be made and then not be removed.
static enum pw_refusal guard_link(const struct run *run) {
  char parent[PATH_MAX];
  struct stat source, directory;
  uid_t user = geteuid();
  bool stuck = user != 0 && !run->second.in_mutable && lstat(run->target.path, &source) == 0 &&
               stat(dirname(strcpy(parent, run->second.path)), &directory) == 0 &&
               directory.st_mode & S_ISVTX && directory.st_uid != user && source.st_uid != user;
  return stuck ? PW_REFUSAL_NOT_MUTABLE : PW_REFUSAL_NONE;
}

static bool announce(const struct run *run, enum pw_kind kind) {
  const struct place *place = kind == PW_KIND_LINK ? &run->second : &run->target;
  if (kind == PW_KIND_RENAME) return expect_arrival(&run->second);
  // Only a name that is free now can become the run's.
  if (place->cut_short || place->object.type != PW_TYPE_ABSENT) return true;
  switch (kind) {
    case PW_KIND_CREATE:
      return expect_entry(place, PW_TYPE_FILE, NULL);
    case PW_KIND_MKDIR:
      return expect_entry(place, PW_TYPE_DIRECTORY, NULL);
    case PW_KIND_SYMLINK:
      return expect_entry(place, PW_TYPE_SYMLINK, NULL);
    case PW_KIND_LINK:
      return !exists(&run->target.object) || expect_entry(place, PW_TYPE_UNKNOWN, &run->target);
    default:
      return true;
  }
}

static enum pw_refusal guard_change(struct run *run, const struct pw_step *step,
                                    struct pw_clearance *clearance) {
  unsigned conduct = kind_of(step)->conduct;
  const char *path = text_of(run->plan, step->target);
  const char *second = text_of(run->plan, step->second);
  bool has_second = step->kind == PW_KIND_LINK || step->kind == PW_KIND_RENAME;
  if (!find(path, conduct & FOLLOWS, &run->target, &clearance->target) ||
      (has_second && !find(second, false, &run->second, &clearance->second))) {
    return PW_REFUSAL_UNRESOLVABLE;
  }
  if (run->child.streamed) {
    clearance->parent = parent_of(path);
    if (has_second) clearance->second_parent = parent_of(second);
  }
  if (step->kind == PW_KIND_CREATE) {
    clearance->exclusive = !exists(&clearance->target) && object_at(path, false).type != PW_TYPE_SYMLINK;
  }
  enum pw_refusal refusal = conduct & ALTERS             ? guard_alteration(run, step->kind)
                            : conduct & OPENS            ? guard_open(path, &clearance->target)
                            : step->kind == PW_KIND_LINK ? guard_link(run)
                                                         : PW_REFUSAL_NONE;
  return refusal || announce(run, step->kind) ? refusal : PW_REFUSAL_UNRESOLVABLE;
}

void clear_step(struct run *run, uint32_t index, struct pw_clearance *clearance) {
  const struct pw_step *step = &run->plan->steps[index];
  const char *path = text_of(run->plan, step->target);
  unsigned conduct = kind_of(step)->conduct;
  enum pw_refusal refusal = PW_REFUSAL_NONE;
  *clearance = (struct pw_clearance){0};
  if (conduct & (ADDS | ALTERS)) {
    refusal = guard_change(run, step, clearance);
  } else if (!(conduct & NO_PATH) && path[0] == '/') {
    clearance->target = object_at(path, true);
    if (conduct & OPENS) refusal = guard_open(path, &clearance->target);
  }
  clearance->go = !refusal;
  run->records[index] = (struct pw_record){
      .attempt = {.refusal = refusal, .notes = changes_to(run, index)},
      .host = clearance->target,
  };
}
