// The ways into the kernel other than the C library's.
#pragma once

#include "routes.h"

// Gives the call's value, or minus its errno. For PW_ENTRY_I386, pointers must lie below 4 GiB, and a kernel
// that lacks the entry kills the process with SIGSEGV. Takes PW_ENTRY_NATIVE, _I386 and _HARNESS.
long enter_kernel(enum pw_entry entry, uint32_t number, const uint64_t args[6]);
