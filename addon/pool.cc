#include "pool.h"

#include <algorithm>

namespace policywitness {
namespace {

// A larger plan gets a server of its own, so that its memory goes back when it is done.
constexpr size_t kStandardRegion = 4 << 20;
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

int Pool::Start(std::unique_ptr<Job> &job) {
  Inheritance current = Inheritance::Current();
  Lane *chosen = nullptr;
  for (Lane *lane : lanes_) {
    if (!lane->available()) continue;
    if (!(lane->server().inheritance() == current) || lane->server().path() != job->server_path) {
      lane->Retire();
    } else if (!chosen && job->region_size <= kStandardRegion) {
      chosen = lane;
    }
  }
  if (!chosen) {
    int error = 0;
    auto server = ServerProcess::Start(job->server_path, std::max(job->region_size, kStandardRegion), error);
    if (!server) return error;
    chosen = lanes_.emplace_back(new Lane(env_, *this, std::move(server)));
    unclosed_++;
  }
  chosen->Begin(std::move(job));
  return 0;
}

Lane *Pool::Find(uint32_t id) const {
  auto found = std::find_if(lanes_.begin(), lanes_.end(),
                            [id](Lane *lane) { return lane->job() && lane->job()->id == id; });
  return found == lanes_.end() ? nullptr : *found;
}

void Pool::OnIdle(Lane *lane) {
  auto idle = std::count_if(lanes_.begin(), lanes_.end(), [](Lane *other) { return other->available(); });
  if (idle > kMostIdle || lane->server().region_size() > kStandardRegion) lane->Retire();
}

bool Pool::OnEnded(Lane *lane, std::unique_ptr<Job> &unseen) {
  lanes_.erase(std::find(lanes_.begin(), lanes_.end(), lane));
  return unseen && Start(unseen) == 0;
}

void Pool::OnClosed() {
  unclosed_--;
  FinishShutdown();
}

void Pool::Shutdown(napi_async_cleanup_hook_handle hook) {
  shutdown_ = hook;
  // All of them wind down at once, before any is waited for.
  for (Lane *lane : lanes_) lane->Retire();
  for (Lane *lane : lanes_) lane->Abandon();
  lanes_.clear();
  FinishShutdown();
}

void Pool::FinishShutdown() {
  if (!shutdown_ || unclosed_) return;
  napi_remove_async_cleanup_hook(shutdown_);
  delete this;
}

}  // namespace policywitness
