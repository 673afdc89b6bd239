#pragma once

#include <stdbool.h>
#include <stdint.h>

// Has io_uring carry out one operation, with fd, addr, len, off and flags from `args`. Gives its value, or
// minus its errno or that of io_uring_setup. Sets `broken` if a call that only the harness needs failed.
long submit_to_ring(uint32_t opcode, const uint64_t args[6], bool *broken);
