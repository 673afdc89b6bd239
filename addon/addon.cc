// What lib/run/addon.ts calls. The addon owns processes and deadlines, and knows no policy language.
#include <napi.h>
#include <sys/stat.h>
#include <unistd.h>

#include <climits>
#include <cstring>

#include "libseccomp.h"
#include "policywitness.h"
#include "pool.h"

namespace policywitness {
namespace {

Pool &PoolOf(const Napi::CallbackInfo &info) { return *static_cast<Pool *>(info.Data()); }

// start(serverPath, plan, regionSize, timeoutMs, listener) gives the job's id, or a negated errno.
Napi::Value Start(const Napi::CallbackInfo &info) {
  Napi::Env env = info.Env();
  Pool &pool = PoolOf(info);
  auto plan = info[1].As<Napi::Uint8Array>();
  auto region_size = static_cast<size_t>(info[2].As<Napi::Number>().Int64Value());
  if (plan.ByteLength() < sizeof(pw_header) || plan.ByteLength() + sizeof(pw_run) > region_size) {
    throw Napi::RangeError::New(env, "the plan does not fit its region");
  }
  uint32_t id = pool.NextId();
  std::unique_ptr<Job> job(new Job{
      id,
      info[0].As<Napi::String>(),
      region_size,
      static_cast<uint64_t>(info[3].As<Napi::Number>().Int64Value()),
      Napi::Persistent(plan),
      Napi::Persistent(info[4].As<Napi::Function>()),
      Napi::AsyncContext(env, "policywitness"),
  });
  int error = pool.Start(job);
  return Napi::Number::New(env, error ? -static_cast<double>(error) : id);
}

template <void (Lane::*Action)()>
void Direct(const Napi::CallbackInfo &info) {
  Lane *lane = PoolOf(info).Find(info[0].As<Napi::Number>());
  if (lane) (lane->*Action)();
}

Napi::Value LandlockAbi(const Napi::CallbackInfo &info) {
  long abi = 0;
#ifdef __linux__
  constexpr long kCreateRuleset = 444;
  constexpr long kAskVersion = 1;
  abi = syscall(kCreateRuleset, nullptr, 0L, kAskVersion);
#endif
  return Napi::Number::New(info.Env(), abi > 0 ? static_cast<double>(abi) : 0);
}

// lstat(path, fields) fills in mode, device, and the inode's low and high half. Several times cheaper than
// fs.lstatSync, which matters once for each step.
Napi::Value Lstat(const Napi::CallbackInfo &info) {
  char path[PATH_MAX + 8];
  size_t length = 0;
  struct stat status;
  bool found = napi_get_value_string_utf8(info.Env(), info[0], path, sizeof path, &length) == napi_ok &&
               length < PATH_MAX && std::strlen(path) == length && lstat(path, &status) == 0;
  if (found) {
    double *fields = info[1].As<Napi::Float64Array>().Data();
    fields[0] = status.st_mode;
    fields[1] = static_cast<double>(status.st_dev);
    fields[2] = static_cast<uint32_t>(status.st_ino);
    fields[3] = static_cast<uint32_t>(status.st_ino >> 32);
  }
  return Napi::Boolean::New(info.Env(), found);
}

Napi::Object Init(Napi::Env env, Napi::Object exports) {
  Pool *pool = Pool::Create(env);
  exports["fingerprint"] = Napi::Number::New(env, PW_FINGERPRINT);
  exports["start"] = Napi::Function::New<Start>(env, "start", pool);
  exports["release"] = Napi::Function::New<Direct<&Lane::Release>>(env, "release", pool);
  exports["stop"] = Napi::Function::New<Direct<&Lane::Stop>>(env, "stop", pool);
  exports["landlockAbi"] = Napi::Function::New<LandlockAbi>(env, "landlockAbi");
  exports["lstat"] = Napi::Function::New<Lstat>(env, "lstat");
  ExportLibseccomp(env, exports);
  return exports;
}

}  // namespace

NODE_API_MODULE(policywitness, Init)

}  // namespace policywitness
