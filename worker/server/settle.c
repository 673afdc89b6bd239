// Takes a worker's result into the record, and accounts for what the step did to the files.
#include <string.h>
#include <sys/socket.h>

#include "../object.h"
#include "created.h"
#include "session.h"

struct pw_span keep_output(struct session *session, const char *bytes, size_t length, size_t limit) {
  uint32_t offset = session->status->output_used;
  if (length > limit - offset) length = limit - offset;
  if (length) memcpy(session->area->output + offset, bytes, length);
  session->status->output_used += (uint32_t)length;
  return (struct pw_span){offset, (uint32_t)length};
}

static bool lies_in_output(struct pw_span span) {
  return (size_t)span.offset + span.length <= PW_STEP_OUTPUT;
}

static bool is_well_formed(const struct pw_result *result, uint32_t number, bool cleared) {
  return result->seal == harness_cookie + number && result->outcome <= PW_OUTCOME_UNSUPPORTED &&
         (result->outcome != PW_OUTCOME_NOT_RUN) == cleared &&
         result->refusal <= PW_REFUSAL_LEADS_ELSEWHERE && result->error >= 0 &&
         result->notes < PW_NOTE_UNSTABLE && lies_in_output(result->out) && lies_in_output(result->err) &&
         result->seen.type <= PW_TYPE_NAMESPACE;
}

static struct pw_span keep_span(struct session *session, struct pw_span span) {
  return keep_output(session, session->child.area->output + span.offset, span.length, PW_STEP_OUTPUT);
}

static void account_for_addition(struct session *session, const struct pw_step *step,
                                 struct pw_record *record) {
  struct pw_result *result = &record->attempt;
  const struct place *place = has_two_paths(step) ? &session->second : &session->target;
  record->host = object_at(place->path, false);
  if (session->setup->flags & PW_SETUP_FLAG_OWN_FILES && !(step->flags & PW_STEP_FLAG_BY_SERVER)) {
    // The worker says what it made, which is the host's only if the host has it too.
    if (result->notes & PW_NOTE_APPEARED && same_object(&result->seen, &record->host)) claim_expected(true);
    return;
  }
  bool succeeded = result->outcome == PW_OUTCOME_OK;
  // Even a failed create may have made its file.
  bool half_done = get_kind(step)->guard == PW_GUARD_CREATE && result->outcome == PW_OUTCOME_FAILED &&
                   result->error != EEXIST;
  bool claimed = (succeeded || half_done) && claim_expected(succeeded);
  if (claimed || (succeeded && !exists(&place->object) && exists(&record->host)))
    result->notes |= PW_NOTE_APPEARED;
}

static void account_for_removal(const struct place *place) {
  const struct pw_object *removed = &place->object;
  // A rename between two links does nothing, and so does any call that a filter answers with "errno 0".
  struct pw_object now = object_at(place->path, false);
  if (!exists(removed) || same_object(removed, &now)) return;
  if (removed->type == PW_TYPE_DIRECTORY || removed->links == 1) forget_inode(removed);
}

static struct pw_object find_own_namespace(const struct pw_step *step) {
  if (!has_property(step, PW_PROPERTY_SOCKET)) return pid_namespace();
  int endpoint = socket(AF_UNIX, SOCK_STREAM, 0);
  struct pw_object space = network_namespace(endpoint);
  shut(&endpoint);
  return space;
}

static void account_on_host(struct session *session, uint32_t index) {
  const struct pw_step *step = &get_steps(session->batch)[index];
  struct pw_record *record = &session->area->records[index];
  const struct pw_result *result = &record->attempt;
  enum pw_guard guard = get_kind(step)->guard;
  bool succeeded = result->outcome == PW_OUTCOME_OK;
  if (adds_entry(step)) account_for_addition(session, step, record);
  if (succeeded && guard == PW_GUARD_REMOVE) account_for_removal(&session->target);
  if (succeeded && guard == PW_GUARD_RENAME) account_for_removal(&session->second);
  if (succeeded && result->child_pid) end_stray_group(result->child_pid);

  bool failed = result->outcome == PW_OUTCOME_FAILED || result->outcome == PW_OUTCOME_KILLED;
  bool in_namespace = result->seen.type == PW_TYPE_NAMESPACE;
  if (in_namespace) record->host = find_own_namespace(step);
  // What answers in a private network may be a relay to the host's listener, if the host has one.
  bool elsewhere = succeeded && in_namespace && !same_object(&result->seen, &record->host);
  bool takes_long = has_property(step, PW_PROPERTY_CHANGES | PW_PROPERTY_SOCKET);
  if ((failed || elsewhere) && !(result->notes & PW_NOTE_APPEARED) && !(session->stopping && takes_long)) {
    take_control(session, index);
  }
  if (has_property(step, PW_PROPERTY_CHANGES)) stop_expecting();
}

bool settle_step(struct session *session, uint32_t index, const struct pw_result *result) {
  const struct pw_step *step = &get_steps(session->batch)[index];
  struct pw_result *kept = &session->area->records[index].attempt;
  bool by_server = step->flags & PW_STEP_FLAG_BY_SERVER;
  if (!is_well_formed(result, session->batch_start + index, !kept->refusal && !by_server)) return false;
  if (kept->refusal) {
    kept->outcome = PW_OUTCOME_REFUSED;
    return true;
  }
  *kept = *result;
  kept->out = keep_span(session, result->out);
  kept->err = keep_span(session, result->err);
  if (by_server) {
    struct attempt attempt = describe_on_host(session, index, kept);
    make_attempt(&attempt);
  }
  if (is_on_host(step)) account_on_host(session, index);
  return true;
}
