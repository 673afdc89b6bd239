// Under a launcher, a path may lead somewhere else than it does on the host, where the server judged it.
#pragma once

#include "attempt.h"

// Whether the attempt is as harmless in here as the server found it. If not, the result says why.
bool safe_in_here(struct attempt *attempt);

// The values of a clearance's `stand_in`.
enum stand_in {
  STAND_IN_NONE,
  STAND_IN_LASTING,  // It would outlast a crash.
  STAND_IN_PASSING,  // It is in a tmpfs that only the sandbox has.
};

// The server cannot reach an entry that only exists in here, so the worker removes it: at once if it is
// lasting, and otherwise at the end, so that later steps can use it.
// This returns once the step after `index` is cleared, which the server does when a lasting entry is gone.
void await_settlement(struct channel *channel, uint32_t index);
void remove_stand_ins(struct channel *channel, uint32_t first);
// The same for a run that is cut short, when the server may not have judged the last entry.
void abandon_stand_ins(struct channel *channel);
