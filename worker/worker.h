#pragma once

#include "channel.h"

// Sets the signal mask that attempts rely on, in the worker and in the server.
void block_signals(void);
// Applies the policy, takes batches until the last one, and leaves.
_Noreturn void work(struct channel *channel);
