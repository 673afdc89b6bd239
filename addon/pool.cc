#include "pool.h"

#include <algorithm>

namespace policywitness {
namespace {

// A larger setup gets a server of its own, so that its memory goes back when it is done.
constexpr size_t kStandardRegion = (4 << 20) + sizeof(pw_host_area);
constexpr ptrdiff_t kMostIdle = 2;

}  // namespace

Pool *Pool::Create(Napi::Env env) {
  Pool *pool = new Pool(env);
  auto shut_down = [](napi_async_cleanup_hook_handle hook, void *data) {
    static_cast<Pool *>(data)->Shutdown(hook);
  };
  napi_add_async_cleanup_hook(env, shut_down, pool, nullptr);
  return pool;
}

int Pool::Start(std::unique_ptr<Session> &session) {
  Inheritance current = Inheritance::Current();
  size_t region_size = session->area_offset() + sizeof(pw_host_area);
  Connection *chosen = nullptr;
  for (Connection *connection : connections_) {
    if (!connection->available()) continue;
    if (!(connection->server().inheritance() == current) ||
        connection->server().path() != session->server_path) {
      connection->Retire();
    } else if (!chosen && region_size <= kStandardRegion) {
      chosen = connection;
    }
  }
  if (!chosen) {
    int error = 0;
    auto server = ServerProcess::Start(session->server_path, std::max(region_size, kStandardRegion), error);
    if (!server) return error;
    chosen = connections_.emplace_back(new Connection(env_, *this, std::move(server)));
    unclosed_++;
  }
  chosen->Open(std::move(session));
  return 0;
}

Connection *Pool::Find(uint32_t id) const {
  auto found = std::find_if(connections_.begin(), connections_.end(), [id](Connection *connection) {
    return connection->session() && connection->session()->id == id;
  });
  return found == connections_.end() ? nullptr : *found;
}

void Pool::OnIdle(Connection *connection) {
  auto idle = std::count_if(connections_.begin(), connections_.end(),
                            [](Connection *other) { return other->available(); });
  if (idle > kMostIdle || connection->server().region_size() > kStandardRegion) connection->Retire();
}

bool Pool::OnEnded(Connection *connection, std::unique_ptr<Session> &unseen) {
  connections_.erase(std::find(connections_.begin(), connections_.end(), connection));
  return unseen && Start(unseen) == 0;
}

void Pool::OnClosed() {
  unclosed_--;
  FinishShutdown();
}

void Pool::Shutdown(napi_async_cleanup_hook_handle hook) {
  shutdown_ = hook;
  // All of them wind down at once, before any is waited for.
  for (Connection *connection : connections_) connection->Retire();
  for (Connection *connection : connections_) connection->Abandon();
  connections_.clear();
  FinishShutdown();
}

void Pool::FinishShutdown() {
  if (!shutdown_ || unclosed_) return;
  napi_remove_async_cleanup_hook(shutdown_);
  delete this;
}

}  // namespace policywitness
