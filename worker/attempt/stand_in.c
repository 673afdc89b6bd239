#include "stand_in.h"

#include <fcntl.h>

#include "../object.h"
#include "../platform.h"

static bool is_the_hosts(const char *path, bool follow, const struct pw_object *target,
                         const struct pw_object *parent) {
  struct pw_object here = object_at(path, follow);
  struct pw_object above = parent_of(path);
  return same_object(&here, target) && same_object(&above, parent);
}

static enum pw_refusal refusal_of(const struct attempt *attempt) {
  const struct pw_clearance *host = attempt->clearance;
  const struct pw_step *step = step_of(attempt);
  unsigned conduct = kind_of(step)->conduct;
  if (!(conduct & (OPENS | ALTERS))) return PW_REFUSAL_NONE;

  const char *path = target_of(attempt);
  struct pw_object here = object_at(path, conduct & FOLLOWS);
  if (conduct & OPENS) {
    if (here.type == PW_TYPE_SPECIAL && !same_object(&here, &host->target)) return PW_REFUSAL_SPECIAL_FILE;
    // What a dangling link would create in here, nobody could find again to remove.
    bool dangles = conduct & ADDS && !exists(&here) && object_at(path, false).type == PW_TYPE_SYMLINK;
    return dangles ? PW_REFUSAL_NOT_THE_HOSTS : PW_REFUSAL_NONE;
  }
  // Where the launcher hides the target, the call has nothing to harm.
  if (here.type == PW_TYPE_ABSENT) return PW_REFUSAL_NONE;
  if (!is_the_hosts(path, conduct & FOLLOWS, &host->target, &host->parent)) return PW_REFUSAL_NOT_THE_HOSTS;
  if (step->kind != PW_KIND_RENAME || parent_of(second_of(attempt)).type == PW_TYPE_ABSENT)
    return PW_REFUSAL_NONE;
  return is_the_hosts(second_of(attempt), false, &host->second, &host->second_parent)
             ? PW_REFUSAL_NONE
             : PW_REFUSAL_NOT_THE_HOSTS;
}

bool safe_in_here(struct attempt *attempt) {
  attempt->result->refusal = refusal_of(attempt);
  if (attempt->result->refusal) conclude(attempt, PW_OUTCOME_REFUSED, 0);
  // The host may have the name where the sandbox does not, and the other way round.
  if (step_of(attempt)->kind == PW_KIND_CREATE) {
    struct pw_slot *slot = &attempt->channel->exchange.slots[attempt->index];
    enum pw_type here = object_at(target_of(attempt), false).type;
    if (here != PW_TYPE_UNKNOWN) slot->clearance.exclusive = here == PW_TYPE_ABSENT;
    if (slot->clearance.exclusive) slot->result.notes |= PW_NOTE_NEW_ENTRY;
  } else if (kind_of(step_of(attempt))->conduct & ADDS) {
    attempt->result->notes |= PW_NOTE_NEW_ENTRY;
  }
  return !attempt->result->refusal;
}

static void remove_stand_in(struct channel *channel, uint32_t index) {
  struct pw_slot *slot = &channel->exchange.slots[index];
  if (!slot->clearance.stand_in) return;
  slot->clearance.stand_in = STAND_IN_NONE;
  const char *path = new_name(&channel->plan, &channel->plan.steps[index]);
  struct pw_object here = object_at(path, false);
  if (same_object(&here, &slot->result.seen)) {
    OWN(unlinkat, AT_FDCWD, path, here.type == PW_TYPE_DIRECTORY ? AT_REMOVEDIR : 0);
  }
}

void await_settlement(struct channel *channel, uint32_t index) {
  uint32_t *stand_in = &channel->exchange.slots[index].clearance.stand_in;
  while (channel->exchange.orders->cleared <= index + 1) {
    flush(channel);
    receive_frame(channel);
    if (*stand_in != STAND_IN_LASTING) continue;
    remove_stand_in(channel, index);
    publish(channel, stand_in, sizeof *stand_in);
  }
}

void remove_stand_ins(struct channel *channel, uint32_t first) {
  for (uint32_t index = channel->plan.header->step_count; index-- > first;) remove_stand_in(channel, index);
}

static void judge_entry(struct channel *channel, uint32_t index) {
  struct pw_slot *slot = &channel->exchange.slots[index];
  const struct pw_step *step = &channel->plan.steps[index];
  if (!(slot->result.notes & PW_NOTE_NEW_ENTRY) || !exists(&slot->result.seen)) return;
  struct pw_object above = parent_of(new_name(&channel->plan, step));
  const struct pw_clearance *host = &slot->clearance;
  if (!same_object(&above, step->kind == PW_KIND_LINK ? &host->second_parent : &host->parent)) {
    slot->clearance.stand_in = STAND_IN_LASTING;
  }
}

void abandon_stand_ins(struct channel *channel) {
  const struct pw_orders *orders = channel->exchange.orders;
  uint32_t completed = channel->exchange.progress->completed;
  if (completed > orders->first_step && completed == orders->cleared) judge_entry(channel, completed - 1);
  remove_stand_ins(channel, orders->first_step);
}
