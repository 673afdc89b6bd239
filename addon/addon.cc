// What lib/run/addon.ts calls. The addon owns processes and deadlines, and knows no policy language.
#include <napi.h>
#include <unistd.h>

#include "capture.h"
#include "policywitness.h"
#include "pool.h"

namespace policywitness {
namespace {

Pool &GetPool(const Napi::CallbackInfo &info) { return *static_cast<Pool *>(info.Data()); }

// open(serverPath, setup, listener) gives the session's id, or a negated errno.
Napi::Value Open(const Napi::CallbackInfo &info) {
  Napi::Env env = info.Env();
  Pool &pool = GetPool(info);
  auto setup = info[1].As<Napi::Uint8Array>();
  uint32_t id = pool.NextId();
  std::unique_ptr<Session> session(new Session{
      id,
      info[0].As<Napi::String>(),
      Napi::Persistent(setup),
      {},
      Napi::Persistent(info[2].As<Napi::Function>()),
      Napi::AsyncContext(env, "policywitness"),
  });
  if (setup.ByteLength() < sizeof(pw_setup) || setup.ByteLength() > session->area_offset()) {
    throw Napi::RangeError::New(env, "the setup does not fit its region");
  }
  int error = pool.Start(session);
  return Napi::Number::New(env, error ? -static_cast<double>(error) : id);
}

// send(id, batch, timeoutMs)
void Send(const Napi::CallbackInfo &info) {
  Connection *connection = GetPool(info).Find(info[0].As<Napi::Number>());
  auto batch = info[1].As<Napi::Uint8Array>();
  if (batch.ByteLength() > PW_BATCH_BYTES) throw Napi::RangeError::New(info.Env(), "the batch is too large");
  if (!connection) return;
  connection->session()->batch = Napi::Persistent(batch);
  connection->session()->timeout_ms = static_cast<uint64_t>(info[2].As<Napi::Number>().Int64Value());
  connection->SendBatch();
}

void Stop(const Napi::CallbackInfo &info) {
  Connection *connection = GetPool(info).Find(info[0].As<Napi::Number>());
  if (connection) connection->Stop();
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

Napi::Object Init(Napi::Env env, Napi::Object exports) {
  Pool *pool = Pool::Create(env);
  exports["fingerprint"] = Napi::Number::New(env, PW_FINGERPRINT);
  exports["open"] = Napi::Function::New<Open>(env, "open", pool);
  exports["send"] = Napi::Function::New<Send>(env, "send", pool);
  exports["stop"] = Napi::Function::New<Stop>(env, "stop", pool);
  exports["landlockAbi"] = Napi::Function::New<LandlockAbi>(env, "landlockAbi");
#ifdef __linux__
  exports["capture"] = Napi::Function::New<Capture>(env, "capture");
#endif
  return exports;
}

}  // namespace

NODE_API_MODULE(policywitness, Init)

}  // namespace policywitness
