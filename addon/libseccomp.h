#pragma once

#include <napi.h>

namespace policywitness {

// Adds `libseccompVersion`, `libseccompKnows` and `libseccompCompile`. lib/run/libseccomp.ts has their types.
void ExportLibseccomp(Napi::Env env, Napi::Object exports);

}  // namespace policywitness
