// A path may lead somewhere else for the worker than it did for the server, which judged it on the host.
#pragma once

#include "attempt.h"

// Makes the attempt if it is as harmless in here as the server or the library found it.
void attempt_on_own_files(struct attempt *attempt);
