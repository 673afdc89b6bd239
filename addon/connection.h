#pragma once

#include <napi.h>
#include <uv.h>

#include <memory>

#include "policywitness.h"
#include "server_process.h"

namespace policywitness {

// From its setup to its single "finished" or "lost" event. Each batch before the last gets a "settled".
struct Session {
  uint32_t id;
  std::string server_path;
  // Kept, so that another server can take over from one that had died while it was idle.
  Napi::Reference<Napi::Uint8Array> setup;
  Napi::Reference<Napi::Uint8Array> batch;  // Empty between batches.
  Napi::FunctionReference listener;
  Napi::AsyncContext context;
  uint64_t timeout_ms = 0;
  bool stopped = false;
  bool timed_out = false;

  uint32_t area_offset() const;
};

// A server, watched from the event loop. It serves one session at a time.
class Connection {
 public:
  class Owner {
   public:
    virtual ~Owner() = default;
    // The connection has no session any more.
    virtual void OnIdle(Connection *connection) = 0;
    // The server has been reaped. Gives whether another connection has taken over the session that it never
    // saw.
    virtual bool OnEnded(Connection *connection, std::unique_ptr<Session> &unseen) = 0;
    virtual void OnClosed() = 0;
  };

  Connection(Napi::Env env, Owner &owner, std::unique_ptr<ServerProcess> server);

  const ServerProcess &server() const { return *server_; }
  Session *session() const { return session_.get(); }
  bool available() const { return !session_ && !retiring_; }

  void Open(std::unique_ptr<Session> session);
  // Hands over the session's batch.
  void SendBatch();
  void Stop();
  // Asks the server to end. The connection deletes itself once it has.
  void Retire();
  // The same without the event loop, which is about to end.
  void Abandon();

 private:
  ~Connection() = default;

  void OnReadable();
  void OnTimer();
  void OnHangup();
  void StartTimer(uint64_t milliseconds);
  void Close();
  pw_host_area *FindArea(const Session &session) const;
  Napi::Value CopyResults(const Session &session);
  void Emit(Session &session, const char *event, Napi::Value results, int detail);

  Napi::Env env_;
  Owner &owner_;
  std::unique_ptr<ServerProcess> server_;
  std::unique_ptr<Session> session_;
  uv_poll_t poll_;
  uv_timer_t timer_;
  int open_handles_ = 2;
  bool used_ = false;
  bool retiring_ = false;
};

}  // namespace policywitness
