#include "attempt.h"

#include "../apply/seatbelt.h"

static const struct kind KINDS[] = {
    [PW_KIND_NONE] = {attempt_unsupported, NO_PATH},
    [PW_KIND_READ] = {attempt_open, OPENS | FOLLOWS},
    [PW_KIND_WRITE] = {attempt_open, OPENS | FOLLOWS},
    [PW_KIND_ACCESS] = {attempt_access, FOLLOWS},
    [PW_KIND_LIST] = {attempt_open, FOLLOWS},
    [PW_KIND_CREATE] = {attempt_open, OPENS | FOLLOWS | ADDS | IN_STEP},
    [PW_KIND_MKDIR] = {attempt_change, ADDS | IN_STEP},
    [PW_KIND_SYMLINK] = {attempt_change, ADDS | IN_STEP},
    [PW_KIND_LINK] = {attempt_change, ADDS | IN_STEP},
    [PW_KIND_RENAME] = {attempt_change, ALTERS | IN_STEP},
    [PW_KIND_UNLINK] = {attempt_change, ALTERS | IN_STEP},
    [PW_KIND_RMDIR] = {attempt_change, ALTERS | IN_STEP},
    [PW_KIND_TRUNCATE] = {attempt_change, FOLLOWS | ALTERS | IN_STEP},
    [PW_KIND_CHMOD] = {attempt_change, FOLLOWS | ALTERS | IN_STEP},
    [PW_KIND_EXEC] = {attempt_exec, FOLLOWS | IN_STEP},
    [PW_KIND_SIGNAL] = {attempt_signal, NO_PATH},
    [PW_KIND_SYSCALL] = {attempt_syscall, NO_PATH},
    [PW_KIND_CONNECT] = {attempt_socket, NO_PATH | IN_STEP},
    [PW_KIND_BIND] = {attempt_socket, NO_PATH | IN_STEP},
    [PW_KIND_CONNECT_UNIX] = {attempt_socket, FOLLOWS | IN_STEP},
    [PW_KIND_SYSCTL] = {attempt_sysctl, OPENS | FOLLOWS},
    [PW_KIND_MACH_LOOKUP] = {attempt_mach_lookup, NO_PATH},
};

const struct kind *kind_of(const struct pw_step *step) {
  return &KINDS[step->kind < sizeof KINDS / sizeof *KINDS ? step->kind : PW_KIND_NONE];
}

void make_attempt(struct attempt *attempt) { kind_of(step_of(attempt))->attempt(attempt); }

void attempt_unsupported(struct attempt *attempt) { conclude(attempt, PW_OUTCOME_UNSUPPORTED, 0); }

const char *new_name(const struct plan *plan, const struct pw_step *step) {
  return text_of(plan,
                 step->kind == PW_KIND_LINK || step->kind == PW_KIND_RENAME ? step->second : step->target);
}

// If the worker dies now, the server must know whether it was in the probed call.
static void mark_call(struct attempt *attempt, uint32_t mark) {
  if (!attempt->channel) return;
  STORE(attempt->channel->exchange.progress->in_call, mark);
  publish_progress(attempt->channel);
  flush(attempt->channel);
}

static int take_signal(const struct attempt *attempt) {
  return attempt->channel && policy_signals(attempt->plan) ? take_held_signal() : 0;
}

void begin_call(struct attempt *attempt) {
  // What came before the call was not sent for it.
  take_signal(attempt);
  mark_call(attempt, attempt->index + 1);
}

long end_call(struct attempt *attempt, long value) {
  conclude(attempt, value < 0 ? PW_OUTCOME_FAILED : PW_OUTCOME_OK, value < 0 ? errno : 0);
  mark_call(attempt, 0);
  if (value < 0) attempt->result->signal = take_signal(attempt);
  return value;
}

int opened(struct attempt *attempt, long value) {
  // Standard input is open, so 0 is no new descriptor: it is a filter's "errno 0".
  if (value == 0) conclude(attempt, PW_OUTCOME_FAILED, 0);
  return value > 0 ? (int)value : -1;
}

void conclude(struct attempt *attempt, enum pw_outcome outcome, int error) {
  attempt->result->outcome = outcome;
  attempt->result->error = error;
}
