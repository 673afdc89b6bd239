#pragma once

#include <napi.h>

namespace policywitness {

// capture(argv, input) runs a program to its end, and resolves to {output, signal} or a negated errno.
// Node's own spawn forks, which copies the page tables of every Buffer; posix_spawn does not. Linux only.
Napi::Value Capture(const Napi::CallbackInfo &info);

}  // namespace policywitness
