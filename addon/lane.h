#pragma once

#include <napi.h>
#include <uv.h>

#include <memory>
#include <optional>

#include "policywitness.h"
#include "server_process.h"

namespace policywitness {

// One run, from its plan to its single "finished" or "lost" event.
struct Job {
  uint32_t id;
  std::string server_path;
  size_t region_size;
  uint64_t timeout_ms;
  Napi::Reference<Napi::Uint8Array> plan;
  Napi::FunctionReference listener;
  Napi::AsyncContext context;
  bool released = false;
  bool stopped = false;
  bool timed_out = false;
};

// A server, watched from the event loop. It serves one job at a time.
class Lane {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    // The lane has no job any more.
    virtual void OnIdle(Lane *lane) = 0;
    // The server has been reaped. Gives whether another lane has taken over the job that it never saw.
    virtual bool OnEnded(Lane *lane, std::unique_ptr<Job> &unseen) = 0;
    virtual void OnClosed() = 0;
  };

  Lane(Napi::Env env, Owner &owner, std::unique_ptr<ServerProcess> server);

  const ServerProcess &server() const { return *server_; }
  Job *job() const { return job_.get(); }
  bool available() const { return !job_ && !retiring_; }

  void Begin(std::unique_ptr<Job> job);
  void Release();
  void Stop();
  // Asks the server to end. The lane deletes itself once it has.
  void Retire();
  // The same without the event loop, which is about to end.
  void Abandon();

 private:
  ~Lane() = default;

  void OnReadable();
  void OnTimer();
  void OnHangup();
  void StartTimer(uint64_t milliseconds);
  void Close();
  pw_run RunOf(const Job &job) const;
  Napi::Value CopyResults(const Job &job);
  void Emit(Job &job, const char *event, Napi::Value results, int detail);

  Napi::Env env_;
  Owner &owner_;
  std::unique_ptr<ServerProcess> server_;
  std::unique_ptr<Job> job_;
  uv_poll_t poll_;
  uv_timer_t timer_;
  int open_handles_ = 2;
  bool used_ = false;
  bool retiring_ = false;
  std::optional<uint64_t> paused_with_ms_;
};

}  // namespace policywitness
