#pragma once

#include <stddef.h>

#include "routes.h"

// Answers a `struct pw_calls` and its data, which need not be aligned. Safe under any policy.
void make_calls(const void *request, size_t length, struct pw_calls_result *result);
