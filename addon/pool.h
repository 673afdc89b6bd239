#pragma once

#include <vector>

#include "connection.h"

namespace policywitness {

// The connections of one Node environment: the main thread, or a worker thread.
class Pool final : Connection::Owner {
 public:
  // The pool lives until the environment ends, and takes its servers with it.
  static Pool *Create(Napi::Env env);

  // Gives 0, having taken the session, or an errno.
  int Start(std::unique_ptr<Session> &session);
  // The connection that has this session, if it is still running.
  Connection *Find(uint32_t id) const;
  uint32_t NextId() { return ++last_id_; }

 private:
  explicit Pool(Napi::Env env) : env_(env) {}

  void OnIdle(Connection *connection) override;
  bool OnEnded(Connection *connection, std::unique_ptr<Session> &unseen) override;
  void OnClosed() override;
  void Shutdown(napi_async_cleanup_hook_handle hook);
  void FinishShutdown();

  Napi::Env env_;
  std::vector<Connection *> connections_;
  size_t unclosed_ = 0;
  uint32_t last_id_ = 0;
  napi_async_cleanup_hook_handle shutdown_ = nullptr;
};

}  // namespace policywitness
