#include <stdlib.h>
#include <sys/stat.h>

#include "../attempt/attempt.h"
#include "run.h"

static enum pw_type add_path(struct origin *origin, const char *path, bool follow) {
  static struct place place;
  locate(path, follow, &place);
  origin->lineage = origin->lineage * 31 + place.lineage;
  for (const char *letter = place.path; *letter; letter++) {
    origin->path_hash = (origin->path_hash ^ (unsigned char)*letter) * 0x100000001b3;
  }
  return place.object.type;
}

static struct origin origin_of(const struct plan *plan, const struct pw_step *step) {
  struct origin origin = {0};
  const char *path = text_of(plan, step->target);
  unsigned conduct = kind_of(step)->conduct;
  if (!(conduct & NO_PATH) && path[0] == '/') origin.types[0] = add_path(&origin, path, conduct & FOLLOWS);
  if (step->kind == PW_KIND_LINK || step->kind == PW_KIND_RENAME) {
    origin.types[1] = add_path(&origin, new_name(plan, step), false);
  }
  // A program's content names its interpreter.
  struct stat status;
  if (step->kind == PW_KIND_EXEC && stat(path, &status) == 0) {
    origin.lineage = (origin.lineage * 31 + (uint64_t)status.st_size) * 31 + (uint64_t)status.st_mtime;
  }
  return origin;
}

bool record_origins(struct run *run) {
  const struct plan *plan = run->plan;
  uint32_t count = plan->header->step_count;
  uint32_t index = 0;
  for (bool changes = false; index < count && !changes; index++) {
    changes =
        kind_of(&plan->steps[index])->conduct & (ADDS | ALTERS) || plan->steps[index].kind == PW_KIND_EXEC;
  }
  if (index == count) return true;
  run->origins = malloc(count * sizeof *run->origins);
  for (; run->origins && index < count; index++) run->origins[index] = origin_of(plan, &plan->steps[index]);
  return run->origins;
}

uint32_t changes_to(struct run *run, uint32_t index) {
  if (!run->changed) return 0;
  const struct pw_step *step = &run->plan->steps[index];
  struct origin now = origin_of(run->plan, step);
  if (now.path_hash != run->origins[index].path_hash) return PW_NOTE_CHANGED | PW_NOTE_MOVED;
  // A missing target is predicted as if it were there, unless the attempt is to create it.
  const enum pw_type *before = run->origins[index].types;
  bool as_predicted =
      now.types[0] == before[0] || (before[0] == PW_TYPE_ABSENT && step->kind != PW_KIND_CREATE);
  if (!as_predicted || now.types[1] != before[1]) return PW_NOTE_CHANGED | PW_NOTE_RETYPED;
  // These depend on more than their path: on an interpreter, on who listens, on rules that were resolved
  // anew.
  bool indirect = step->kind == PW_KIND_CONNECT_UNIX || (step->kind == PW_KIND_EXEC && run->relinked) ||
                  run->state->restarts;
  return indirect || now.lineage != run->origins[index].lineage ? PW_NOTE_CHANGED : 0;
}
