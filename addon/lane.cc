#include "lane.h"

#include <algorithm>
#include <cstring>

namespace policywitness {
namespace {

// After the deadline: how long the server has to answer, and then how long its keeper has to clean up.
constexpr uint64_t kStopGraceMs = 3000;
constexpr uint64_t kRetireGraceMs = 30000;

template <typename Handle>
uv_handle_t *AsHandle(Handle *handle) {
  return reinterpret_cast<uv_handle_t *>(handle);
}

pw_header HeaderOf(const Job &job) {
  pw_header header;
  std::memcpy(&header, job.plan.Value().Data(), sizeof header);
  return header;
}

}  // namespace

Lane::Lane(Napi::Env env, Owner &owner, std::unique_ptr<ServerProcess> server)
    : env_(env), owner_(owner), server_(std::move(server)) {
  uv_loop_t *loop = nullptr;
  napi_get_uv_event_loop(env, &loop);
  uv_poll_init(loop, &poll_, server_->socket());
  uv_timer_init(loop, &timer_);
  poll_.data = timer_.data = this;
  uv_poll_start(&poll_, UV_READABLE,
                [](uv_poll_t *poll, int, int) { static_cast<Lane *>(poll->data)->OnReadable(); });
  // Only a job keeps Node alive, through the socket.
  uv_unref(AsHandle(&timer_));
}

void Lane::Begin(std::unique_ptr<Job> job) {
  job_ = std::move(job);
  Napi::Uint8Array plan = job_->plan.Value();
  std::memcpy(server_->region(), plan.Data(), plan.ByteLength());
  std::memset(server_->region() + plan.ByteLength(), 0, sizeof(pw_run));
  if (used_) server_->Continue();
  server_->Send(PW_MESSAGE_START);
  if (job_->released) server_->Send(PW_MESSAGE_RELEASE);
  uv_ref(AsHandle(&poll_));
  StartTimer(job_->timeout_ms);
}

void Lane::Release() {
  job_->released = true;
  server_->Send(PW_MESSAGE_RELEASE);
  if (paused_with_ms_ && !job_->stopped) StartTimer(*paused_with_ms_);
}

void Lane::Stop() {
  if (job_->stopped) return;
  job_->stopped = true;
  server_->Send(PW_MESSAGE_STOP);
  server_->Continue();
  StartTimer(kStopGraceMs);
}

void Lane::Retire() {
  retiring_ = true;
  server_->Unleash();
  StartTimer(kRetireGraceMs);
}

void Lane::Abandon() {
  job_.reset();
  server_->Unleash();
  server_->AwaitHangup(kRetireGraceMs);
  server_->Reap();
  Close();
}

void Lane::StartTimer(uint64_t milliseconds) {
  paused_with_ms_.reset();
  // The loop's clock stands still while JavaScript runs.
  uv_update_time(timer_.loop);
  uv_timer_start(
      &timer_, [](uv_timer_t *timer) { static_cast<Lane *>(timer->data)->OnTimer(); }, milliseconds, 0);
}

void Lane::OnTimer() {
  if (retiring_) return server_->Kill();
  if (job_->stopped) return Retire();
  job_->timed_out = true;
  Stop();
}

void Lane::OnReadable() {
  int message = server_->Receive();
  if (message == ServerProcess::kHangup) return OnHangup();
  if (!job_) return;
  Napi::HandleScope scope(env_);
  if (message == PW_MESSAGE_APPLIED && !job_->stopped) {
    paused_with_ms_ = uv_timer_get_due_in(&timer_);
    uv_timer_stop(&timer_);
    Emit(*job_, "applied", CopyResults(*job_), 0);
  } else if (message == PW_MESSAGE_FINISHED) {
    std::unique_ptr<Job> job = std::move(job_);
    Napi::Value results = CopyResults(*job);
    used_ = true;
    uv_unref(AsHandle(&poll_));
    if (!retiring_) {
      uv_timer_stop(&timer_);
      owner_.OnIdle(this);
    }
    Emit(*job, "finished", results, 0);
  }
}

void Lane::OnHangup() {
  Napi::HandleScope scope(env_);
  int status = server_->Reap();
  std::unique_ptr<Job> job = std::move(job_);
  std::unique_ptr<Job> unseen;
  Napi::Value results;
  if (job) {
    results = CopyResults(*job);
    // A server may die while it is idle. That is no fault of the job that finds out.
    if (used_ && !job->stopped && RunOf(*job).end == PW_END_UNSEEN) unseen = std::move(job);
  }
  if (!owner_.OnEnded(this, unseen) && unseen) job = std::move(unseen);
  Close();
  if (job) Emit(*job, "lost", results, status);
}

pw_run Lane::RunOf(const Job &job) const {
  pw_run run;
  std::memcpy(&run, server_->region() + job.plan.Value().ByteLength(), sizeof run);
  return run;
}

// JavaScript gets a copy, so that nothing changes under it and nothing outlives the mapping. A thread that is
// being ended refuses to make one, and gets an empty value: an exception in the event loop would abort Node.
Napi::Value Lane::CopyResults(const Job &job) {
  pw_header header = HeaderOf(job);
  const char *start = server_->region() + job.plan.Value().ByteLength();
  size_t size = sizeof(pw_run) + size_t{header.step_count} * sizeof(pw_record) + RunOf(job).output_used;
  size = std::min(size, static_cast<size_t>(server_->region() + server_->region_size() - start));
  void *bytes = nullptr;
  napi_value copy = nullptr;
  if (napi_create_arraybuffer(env_, size, &bytes, &copy) != napi_ok) return {};
  std::memcpy(bytes, start, size);
  return {env_, copy};
}

void Lane::Emit(Job &job, const char *event, Napi::Value results, int detail) {
  if (results.IsEmpty()) return;
  napi_value arguments[] = {Napi::String::New(env_, event), results, Napi::Boolean::New(env_, job.timed_out),
                            Napi::Number::New(env_, detail)};
  // This fails only in a thread that is being ended, where nobody is left to tell.
  napi_make_callback(env_, job.context, env_.Global(), job.listener.Value(), 4, arguments, nullptr);
}

void Lane::Close() {
  auto on_closed = [](uv_handle_t *handle) {
    Lane *lane = static_cast<Lane *>(handle->data);
    if (--lane->open_handles_) return;
    Owner &owner = lane->owner_;
    delete lane;
    owner.OnClosed();
  };
  uv_close(AsHandle(&poll_), on_closed);
  uv_close(AsHandle(&timer_), on_closed);
}

}  // namespace policywitness
