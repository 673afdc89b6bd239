// Attempts on processes: running a program, and signalling one.
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>

#include "../platform.h"
#include "attempt.h"

#define MAX_INHERITED_ENV 7168
#define POLL_MS 2
#define KILL_GRACE_MS 500

extern char **environ;

static char *argv[PW_MAX_ARGS + 2];
static char *envp[PW_MAX_ENV + MAX_INHERITED_ENV + 1];

struct capture {
  int descriptor;
  char *bytes;
  uint32_t *length;
  enum pw_note cut;
};

static bool is_set(const char *assignment, size_t count) {
  size_t name = strcspn(assignment, "=") + 1;
  for (size_t i = 0; i < count; i++) {
    if (strncmp(envp[i], assignment, name) == 0) return true;
  }
  return false;
}

static bool describe_program(const struct attempt *attempt, struct program *program) {
  const struct pw_step *step = attempt->step;
  *program = (struct program){
      .path = attempt->target,
      .argv = argv,
      .envp = envp,
      // A sandbox's own directory need not exist on the host.
      .cwd = !attempt->channel && step->host_target.length ? "" : get_text(attempt->batch, step->cwd),
      .descriptors = {-1, -1, -1, -1, -1},
      .own_group = true,
  };
  size_t arguments = 0;
  size_t own = 0;
  if (!split_list(attempt->batch, step->second, argv, &arguments, PW_MAX_ARGS + 1) ||
      !split_list(attempt->batch, step->env, envp, &own, PW_MAX_ENV)) {
    return false;
  }
  if (!attempt->channel || !attempt->channel->setup->launcher_argv.length) return true;
  size_t count = own;
  for (char **inherited = environ; *inherited; inherited++) {
    if (count == PW_MAX_ENV + MAX_INHERITED_ENV) return false;
    if (!is_set(*inherited, own)) envp[count++] = *inherited;
  }
  envp[count] = NULL;
  return true;
}

// Reads once. Output past the limit is read too, and dropped, so that the program never blocks on it.
static bool read_some(struct capture *capture, struct pw_result *result) {
  static char dropped[16384];
  size_t room = PW_MAX_STREAM - *capture->length;
  long count = room ? OWN(read, capture->descriptor, capture->bytes + *capture->length, room)
                    : OWN(read, capture->descriptor, dropped, sizeof dropped);
  if (count <= 0) return false;
  if (room) *capture->length += (uint32_t)count;
  if (!room) result->notes |= capture->cut;
  return true;
}

// The step ends with the program itself: a daemon that it started may hold the pipes for ever.
static void watch(struct attempt *attempt, const struct process *process, struct capture captures[2]) {
  struct pw_result *result = attempt->result;
  struct pollfd watched[4] = {{captures[0].descriptor, POLLIN, 0},
                              {captures[1].descriptor, POLLIN, 0},
                              {process->watch, POLLIN, 0},
                              watch_hangup(attempt->channel)};
  int64_t deadline = now_ms() + attempt->step->number;
  int status;
  long ended;
  while ((ended = OWN(wait4, process->pid, &status, WNOHANG, NULL)) == 0) {
    int64_t left = deadline - now_ms();
    if (left <= 0 && result->notes & PW_NOTE_TIMED_OUT) break;
    if (left <= 0) {
      result->notes |= PW_NOTE_TIMED_OUT;
      OWN(kill, -process->pid, SIGKILL);
      OWN(kill, process->pid, SIGKILL);
      deadline = now_ms() + KILL_GRACE_MS;
      continue;
    }
    wait_for(watched, 4, process->watch < 0 ? POLL_MS : (int)left);
    if (watched[3].revents) OWN(kill, -process->pid, SIGKILL);
    obey_hangup(&watched[3]);
    for (int i = 0; i < 2; i++) {
      if (watched[i].revents && !read_some(&captures[i], result)) watched[i].fd = -1;
    }
  }
  for (int i = 0; i < 2; i++) {
    while (!(result->notes & captures[i].cut) && wait_for(&watched[i], 1, 0) > 0) {
      if (!read_some(&captures[i], result)) break;
    }
  }
  if (ended > 0 && WIFEXITED(status)) result->child_exit_code = WEXITSTATUS(status);
  if (ended > 0 && WIFSIGNALED(status)) result->signal = WTERMSIG(status);
}

static bool start(struct attempt *attempt, const struct program *program, struct process *process) {
  // A profile signals the caller of posix_spawn. A filter signals the child, which start_program() reports.
  bool marked = attempt->channel && attempt->channel->setup->flags & PW_SETUP_FLAG_POLICY_SIGNALS;
  if (marked) begin_call(attempt);
  enum pw_outcome outcome = start_program(program, process);
  attempt->result->signal = process->signal;
  if (marked) end_call(attempt, outcome == PW_OUTCOME_FAILED ? -1 : 0);
  conclude(attempt, outcome, process->error);
  attempt->result->child_pid = process->pid;
  return outcome == PW_OUTCOME_OK;
}

// The kernel loads the program, its interpreter and its loader, and none of them runs.
static void load_only(struct attempt *attempt, struct program *program) {
  struct process process;
  program->suspended = true;
  if (!start(attempt, program, &process)) return;
  kill(process.pid, SIGKILL);
  for (int status; waitpid(process.pid, &status, 0) > 0 && WIFSTOPPED(status);) continue;
  if (process.watch >= 0) close(process.watch);
}

static void run(struct attempt *attempt, struct program *program) {
  struct channel *channel = attempt->channel;
  struct pw_result *result = attempt->result;
  static char output[2][PW_MAX_STREAM];
  uint32_t lengths[2] = {0};
  int ours[3] = {-1, -1, -1};
  int *theirs = program->descriptors;
  // Standard input is /dev/null already, unless it carries frames. Then the program gets an empty pipe.
  bool piped = true;
  for (int i = channel->streamed ? 0 : 1, ends[2]; i < 3 && (piped = make_pipe(ends) == 0); i++) {
    theirs[i] = ends[i != 0];
    ours[i] = ends[i == 0];
  }
  if (!piped) conclude(attempt, PW_OUTCOME_HARNESS_FAILED, errno);
  shut(&ours[0]);
  struct process process;
  bool started = piped && start(attempt, program, &process);
  for (int i = 0; i < 3; i++) shut(&theirs[i]);
  if (started) {
    struct capture captures[2] = {
        {ours[1], output[0], &lengths[0], PW_NOTE_STDOUT_CUT},
        {ours[2], output[1], &lengths[1], PW_NOTE_STDERR_CUT},
    };
    watch(attempt, &process, captures);
    shut(&process.watch);
    if (!append_output(channel, &result->out, output[0], lengths[0])) result->notes |= PW_NOTE_STDOUT_CUT;
    if (!append_output(channel, &result->err, output[1], lengths[1])) result->notes |= PW_NOTE_STDERR_CUT;
  }
  for (int i = 0; i < 3; i++) shut(&ours[i]);
}

void attempt_exec(struct attempt *attempt) {
  struct program program;
  attempt->result->child_exit_code = -1;
  if (!describe_program(attempt, &program)) {
    conclude(attempt, PW_OUTCOME_HARNESS_FAILED, E2BIG);
  } else if (attempt->channel) {
    run(attempt, &program);
  } else {
    load_only(attempt, &program);
  }
}

void attempt_signal(struct attempt *attempt) {
  PROBE(attempt, RAW(kill, (pid_t)attempt->step->number, 0));
  if (attempt->observe) attempt->result->seen = pid_namespace();
}
