// A question that is a short list of raw system calls. The library chooses calls that change nothing, and a
// child of the worker makes them in order, up to the first that fails.
#ifndef POLICYWITNESS_ROUTES_H
#define POLICYWITNESS_ROUTES_H

#include <stdint.h>

#define PW_MAX_CALLS 12
#define PW_MAX_CALL_DATA 16384
#define PW_CALLS_REPLY 32

// How a call enters the kernel. An x32 call is a native one, with a bit set in its number.
enum pw_entry {
  PW_ENTRY_NATIVE,
  PW_ENTRY_I386,
  PW_ENTRY_SOCKETCALL,  // The i386 call of that name. The number is its first argument.
  PW_ENTRY_RING,        // io_uring. The number is an opcode; the arguments are fd, addr, len, off and flags.
  PW_ENTRY_HARNESS,     // A call that only the harness needs, with at most five arguments.
};

// What is added to an argument's value.
enum pw_base {
  PW_BASE_NONE,
  PW_BASE_DATA,        // The address of the data.
  PW_BASE_DESCRIPTOR,  // The result of the latest call that `opens`.
};

struct pw_call {
  uint64_t args[6];
  uint32_t number;
  uint16_t entry;
  uint16_t opens;
  uint8_t bases[6];
};

// The data follows it.
struct pw_calls {
  uint32_t count;
  uint32_t timeout_ms;  // 0 where no call can block.
  struct pw_call calls[PW_MAX_CALLS];
};

struct pw_calls_result {
  uint32_t outcome;  // A pw_outcome. Running out of time is PW_OUTCOME_FAILED, with ETIME.
  int32_t error;
  uint32_t completed;
  uint8_t reply[PW_CALLS_REPLY];  // The start of the data, afterwards.
};

#endif
