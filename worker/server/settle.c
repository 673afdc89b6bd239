#include <string.h>
#include <sys/socket.h>

#include "../attempt/attempt.h"
#include "../attempt/stand_in.h"
#include "../object.h"
#include "ledger.h"
#include "run.h"

#define WORKER_NOTES (PW_NOTE_TIMED_OUT | PW_NOTE_STDOUT_CUT | PW_NOTE_STDERR_CUT | PW_NOTE_NEW_ENTRY)

struct pw_span keep_output(struct run *run, const char *bytes, size_t length, size_t limit) {
  uint32_t offset = run->state->output_used;
  if (length > limit - offset) length = limit - offset;
  if (length) memcpy(run->output + offset, bytes, length);
  run->state->output_used += (uint32_t)length;
  return (struct pw_span){offset, (uint32_t)length};
}

static bool is_well_formed(const struct pw_result *result, uint32_t index, bool refused) {
  return result->seal == harness_cookie + index && result->outcome <= PW_OUTCOME_UNSUPPORTED &&
         (result->outcome == PW_OUTCOME_NOT_RUN) == refused && result->refusal <= PW_REFUSAL_NOT_THE_HOSTS &&
         result->error >= 0 && !(result->notes & ~(uint32_t)WORKER_NOTES) &&
         result->stdout_length <= PW_MAX_STREAM && result->stderr_length <= PW_MAX_STREAM &&
         result->seen.type <= PW_TYPE_NAMESPACE;
}

static void keep_streams(struct run *run, struct pw_record *record) {
  struct pw_result *result = &record->attempt;
  uint32_t *lengths[2] = {&result->stdout_length, &result->stderr_length};
  record->output_offset = run->state->output_used;
  for (int i = 0; i < 2; i++) {
    uint32_t kept = keep_output(run, run->child.exchange.output + i * PW_MAX_STREAM, *lengths[i],
                                run->plan->header->output_capacity - PW_RUN_OUTPUT)
                        .length;
    if (kept < *lengths[i]) result->notes |= i ? PW_NOTE_STDERR_CUT : PW_NOTE_STDOUT_CUT;
    *lengths[i] = kept;
  }
}

static bool goes_with_sandbox(struct run *run, const struct pw_object *entry) {
  if (!(entry->traits & PW_TRAIT_IN_MEMORY)) return false;
  if (entry->device != run->private_device && is_mounted(entry->device)) return false;
  run->private_device = entry->device;
  return true;
}

static void account_for_addition(struct run *run, uint32_t index) {
  struct pw_record *record = &run->records[index];
  struct pw_result *result = &record->attempt;
  const struct place *place = run->plan->steps[index].kind == PW_KIND_LINK ? &run->second : &run->target;
  bool succeeded = result->outcome == PW_OUTCOME_OK;
  record->host = object_at(place->path, false);
  // Even a failed create may have made its file.
  bool half_done = run->plan->steps[index].kind == PW_KIND_CREATE && result->outcome == PW_OUTCOME_FAILED &&
                   result->error != EEXIST;
  bool made = succeeded || (half_done && exists(&result->seen));
  bool sure = made && (!run->child.streamed || same_object(&result->seen, &record->host));
  bool claimed = (succeeded || half_done) && claim_entry(sure);
  bool appeared = claimed || (succeeded && !exists(&place->object) && exists(&record->host));
  if (appeared) result->notes |= PW_NOTE_APPEARED;
  // The ledger does not know a link to another source than the host's, although the host has it.
  bool accounted_for = claimed || (appeared && place->in_mutable);
  if (made && result->notes & PW_NOTE_NEW_ENTRY && !accounted_for) {
    uint32_t *stand_in = &run->child.exchange.slots[index].clearance.stand_in;
    *stand_in = goes_with_sandbox(run, &result->seen) ? STAND_IN_PASSING : STAND_IN_LASTING;
    tell_child(&run->child, stand_in, sizeof *stand_in);
  }
}

static void account_for_removal(const struct run *run, enum pw_kind kind) {
  const struct place *place = kind == PW_KIND_RENAME ? &run->second : &run->target;
  const struct pw_object *removed = &place->object;
  if (kind == PW_KIND_TRUNCATE || kind == PW_KIND_CHMOD || !exists(removed)) return;
  // A rename between two links does nothing, and so does any call that a filter answers with "errno 0".
  struct pw_object now = object_at(place->path, false);
  if (same_object(removed, &now)) return;
  if (removed->type == PW_TYPE_DIRECTORY || removed->links == 1) forget_inode(removed);
}

// Behind a launcher, success only counts if the worker reached what the host has.
static void describe_host_side(const struct run *run, const struct pw_step *step, struct pw_record *record) {
  if (step->kind == PW_KIND_SIGNAL) {
    record->host = pid_namespace();
  } else if (record->attempt.seen.type == PW_TYPE_NAMESPACE) {
    int endpoint = socket(AF_UNIX, SOCK_STREAM, 0);
    record->host = network_namespace(endpoint);
    if (endpoint >= 0) close(endpoint);
  } else if (!same_object(&record->attempt.seen, &record->host)) {
    add_traits(new_name(run->plan, step), &record->host);
  }
}

bool settle_step(struct run *run, uint32_t index, const struct pw_result *result) {
  const struct pw_step *step = &run->plan->steps[index];
  struct pw_record *record = &run->records[index];
  struct pw_result guard = record->attempt;
  if (!is_well_formed(result, index, guard.refusal)) return false;
  if (guard.refusal) {
    record->attempt.outcome = PW_OUTCOME_REFUSED;
    return true;
  }
  record->attempt = *result;
  record->attempt.notes |= guard.notes;

  unsigned conduct = kind_of(step)->conduct;
  bool succeeded = result->outcome == PW_OUTCOME_OK;
  keep_streams(run, record);
  if (step->kind == PW_KIND_EXEC && succeeded) end_stray_group(result->child_pid);
  if (conduct & ADDS) account_for_addition(run, index);
  if (conduct & ALTERS && succeeded) account_for_removal(run, step->kind);
  if (succeeded && run->child.streamed) describe_host_side(run, step, record);

  bool appeared = record->attempt.notes & PW_NOTE_APPEARED;
  run->changed |= appeared || (succeeded && (conduct & ALTERS || step->kind == PW_KIND_EXEC));
  run->relinked |= succeeded && (step->kind == PW_KIND_RENAME || step->kind == PW_KIND_SYMLINK ||
                                 step->kind == PW_KIND_LINK);
  bool failed = result->outcome == PW_OUTCOME_FAILED || result->outcome == PW_OUTCOME_KILLED;
  if (failed && !appeared && !(run->stopping && conduct & IN_STEP)) take_control(run, index);
  if (conduct & ADDS) stop_expecting();
  return true;
}
