// Questions about the worker itself, and about where its paths lead.
#include <fcntl.h>
#include <string.h>

#include "../locate.h"
#include "../object.h"
#include "../platform.h"
#include "attempt.h"

extern char **environ;

static void conclude_answer(struct attempt *attempt, bool fits) {
  conclude(attempt, fits ? PW_OUTCOME_OK : PW_OUTCOME_HARNESS_FAILED, fits ? 0 : ENOBUFS);
}

static bool append_descriptor(struct attempt *attempt, int number) {
  struct channel *channel = attempt->channel;
  bool is_ours = number == channel->wakeup || (channel->streamed && number <= STDOUT_FILENO);
  struct stat status;
  if (is_ours || OWN(fcntl, number, F_GETFD) != 0 || OWN(fstat, number, &status) != 0) return true;
  struct pw_descriptor descriptor = {number, (uint32_t)OWN(fcntl, number, F_GETFL), describe(&status)};
  return append_output(channel, &attempt->result->out, &descriptor, sizeof descriptor);
}

void ask_description(struct attempt *attempt) {
  struct pw_result *result = attempt->result;
  struct pw_process process = describe_process();
  bool fits = append_output(attempt->channel, &result->out, &process, sizeof process);
  for (int number = 0, end = count_descriptor_slots(); fits && number < end; number++) {
    fits = append_descriptor(attempt, number);
  }
  for (char **variable = environ; fits && *variable; variable++) {
    fits = append_output(attempt->channel, &result->err, *variable, strlen(*variable) + 1);
  }
  conclude_answer(attempt, fits);
}

void ask_location(struct attempt *attempt) {
  struct pw_result *result = attempt->result;
  const char *path = attempt->target;
  bool follow = attempt->step->number;
  result->seen = object_at(path, follow);
  int error = exists(&result->seen) ? 0 : errno;
  if (result->seen.type != PW_TYPE_SYMLINK) add_traits(path, &result->seen);

  static struct place place;
  bool resolved = path[0] == '/';
  if (resolved) locate(path, follow, NULL, &place);
  resolved = resolved && !place.uncertain && (error || same_object(&result->seen, &place.object));
  result->parent = object_above(resolved && !place.cut_short ? place.path : path);
  if (resolved && strlen(place.path) + strlen(place.rest) < PATH_MAX) {
    strcat(place.path, place.rest);
    append_output(attempt->channel, &result->out, place.path, strlen(place.path));
  }
  conclude(attempt, error ? PW_OUTCOME_FAILED : PW_OUTCOME_OK, error);
}
