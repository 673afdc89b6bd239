// Gives the Linux platform the habits of the Darwin one: no forked worker, no socket to wake it by, and a
// server that polls.
#include "../../../../worker/platform.h"

const bool __wrap_worker_can_signal = false;
const bool __wrap_worker_can_fork = false;

enum pw_outcome __real_start_program(const struct program *program, struct process *process);

enum pw_outcome __wrap_start_program(const struct program *program, struct process *process) {
  enum pw_outcome outcome = __real_start_program(program, process);
  if (process->watch >= 0) close(process->watch);
  process->watch = -1;
  return outcome;
}
