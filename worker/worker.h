#pragma once

#include "channel.h"

// Sets up what a worker needs whatever its plan is. A forked worker inherits it.
void harden(void);
// Applies the policy, waits for release, makes the attempts and leaves.
_Noreturn void work(struct channel *channel);
