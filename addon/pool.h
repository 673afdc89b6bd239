#pragma once

#include <vector>

#include "lane.h"

namespace policywitness {

// The lanes of one Node environment: the main thread, or a worker thread.
class Pool final : Lane::Owner {
 public:
  // The pool lives until the environment ends, and takes its servers with it.
  static Pool *Create(Napi::Env env);

  // Gives 0, having taken the job, or an errno.
  int Start(std::unique_ptr<Job> &job);
  // The lane that has this job, if it is still running.
  Lane *Find(uint32_t id) const;
  uint32_t NextId() { return ++last_id_; }

 private:
  explicit Pool(Napi::Env env) : env_(env) {}

  void OnIdle(Lane *lane) override;
  bool OnEnded(Lane *lane, std::unique_ptr<Job> &unseen) override;
  void OnClosed() override;
  void Shutdown(napi_async_cleanup_hook_handle hook);
  void FinishShutdown();

  Napi::Env env_;
  std::vector<Lane *> lanes_;
  size_t unclosed_ = 0;
  uint32_t last_id_ = 0;
  napi_async_cleanup_hook_handle shutdown_ = nullptr;
};

}  // namespace policywitness
