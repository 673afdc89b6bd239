#include "connection.h"

#include <algorithm>
#include <cstring>

namespace policywitness {
namespace {

// After the deadline: how long the server has to answer, and then how long its supervisor has to clean up.
constexpr uint64_t kStopGraceMs = 3000;
constexpr uint64_t kRetireGraceMs = 30000;

template <typename Handle>
uv_handle_t *AsHandle(Handle *handle) {
  return reinterpret_cast<uv_handle_t *>(handle);
}

}  // namespace

uint32_t Session::area_offset() const {
  pw_setup header;
  std::memcpy(&header, setup.Value().Data(), sizeof header);
  return header.area_offset;
}

Connection::Connection(Napi::Env env, Owner &owner, std::unique_ptr<ServerProcess> server)
    : env_(env), owner_(owner), server_(std::move(server)) {
  uv_loop_t *loop = nullptr;
  napi_get_uv_event_loop(env, &loop);
  uv_poll_init(loop, &poll_, server_->socket());
  uv_timer_init(loop, &timer_);
  poll_.data = timer_.data = this;
  uv_poll_start(&poll_, UV_READABLE,
                [](uv_poll_t *poll, int, int) { static_cast<Connection *>(poll->data)->OnReadable(); });
  // Only a batch or a stop keeps Node alive, through the socket.
  uv_unref(AsHandle(&poll_));
  uv_unref(AsHandle(&timer_));
}

void Connection::Open(std::unique_ptr<Session> session) {
  session_ = std::move(session);
  Napi::Uint8Array setup = session_->setup.Value();
  std::memcpy(server_->region(), setup.Data(), setup.ByteLength());
  FindArea(*session_)->status = {};
  if (used_) server_->Continue();
  server_->Send(PW_MESSAGE_OPEN);
  if (!session_->batch.IsEmpty()) SendBatch();
}

void Connection::SendBatch() {
  if (session_->stopped) return;
  Napi::Uint8Array batch = session_->batch.Value();
  std::memcpy(FindArea(*session_)->batch, batch.Data(), batch.ByteLength());
  server_->Send(PW_MESSAGE_BATCH);
  uv_ref(AsHandle(&poll_));
  StartTimer(session_->timeout_ms);
}

void Connection::Stop() {
  if (session_->stopped) return;
  session_->stopped = true;
  server_->Send(PW_MESSAGE_STOP);
  server_->Continue();
  uv_ref(AsHandle(&poll_));
  StartTimer(kStopGraceMs);
}

void Connection::Retire() {
  retiring_ = true;
  server_->Dismiss();
  StartTimer(kRetireGraceMs);
}

void Connection::Abandon() {
  session_.reset();
  server_->Dismiss();
  server_->AwaitHangup(kRetireGraceMs);
  server_->Reap();
  Close();
}

void Connection::StartTimer(uint64_t milliseconds) {
  // The loop's clock stands still while JavaScript runs.
  uv_update_time(timer_.loop);
  uv_timer_start(
      &timer_, [](uv_timer_t *timer) { static_cast<Connection *>(timer->data)->OnTimer(); }, milliseconds, 0);
}

void Connection::OnTimer() {
  if (retiring_) return server_->Kill();
  if (session_->stopped) return Retire();
  session_->timed_out = true;
  Stop();
}

void Connection::OnReadable() {
  int message = server_->Receive();
  if (message == ServerProcess::kHangup) return OnHangup();
  if (!session_) return;
  Napi::HandleScope scope(env_);
  if (message == PW_MESSAGE_SETTLED && !session_->stopped) {
    session_->batch.Reset();
    uv_timer_stop(&timer_);
    uv_unref(AsHandle(&poll_));
    Emit(*session_, "settled", CopyResults(*session_), 0);
  } else if (message == PW_MESSAGE_FINISHED) {
    std::unique_ptr<Session> session = std::move(session_);
    Napi::Value results = CopyResults(*session);
    used_ = true;
    uv_unref(AsHandle(&poll_));
    if (!retiring_) {
      uv_timer_stop(&timer_);
      owner_.OnIdle(this);
    }
    Emit(*session, "finished", results, 0);
  }
}

void Connection::OnHangup() {
  Napi::HandleScope scope(env_);
  int status = server_->Reap();
  std::unique_ptr<Session> session = std::move(session_);
  std::unique_ptr<Session> unseen;
  Napi::Value results;
  if (session) {
    results = CopyResults(*session);
    // A server may die while it is idle. That is no fault of the session that finds out.
    if (used_ && !session->stopped && FindArea(*session)->status.end == PW_END_UNSEEN)
      unseen = std::move(session);
  }
  if (!owner_.OnEnded(this, unseen) && unseen) session = std::move(unseen);
  Close();
  if (session) Emit(*session, "lost", results, status);
}

pw_host_area *Connection::FindArea(const Session &session) const {
  return reinterpret_cast<pw_host_area *>(server_->region() + session.area_offset());
}

// JavaScript gets a copy of the status, the settled records and the output, so that nothing changes under it
// and nothing outlives the mapping. A thread that is being ended refuses to make one, and gets an empty
// value: an exception in the event loop would abort Node.
Napi::Value Connection::CopyResults(const Session &session) {
  const pw_host_area *area = FindArea(session);
  pw_status status = area->status;
  status.settled = std::min<uint32_t>(status.settled, PW_BATCH_STEPS);
  size_t records = status.settled * sizeof(pw_record);
  size_t output = std::min<size_t>(status.output_used, PW_OUTPUT_BYTES);
  void *bytes = nullptr;
  napi_value copy = nullptr;
  if (napi_create_arraybuffer(env_, sizeof status + records + output, &bytes, &copy) != napi_ok) return {};
  char *start = static_cast<char *>(bytes);
  std::memcpy(start, &status, sizeof status);
  std::memcpy(start + sizeof status, area->records, records);
  std::memcpy(start + sizeof status + records, area->output, output);
  return {env_, copy};
}

void Connection::Emit(Session &session, const char *event, Napi::Value results, int detail) {
  if (results.IsEmpty()) return;
  napi_value arguments[] = {Napi::String::New(env_, event), results,
                            Napi::Boolean::New(env_, session.timed_out), Napi::Number::New(env_, detail)};
  // This fails only in a thread that is being ended, where nobody is left to tell.
  napi_make_callback(env_, session.context, env_.Global(), session.listener.Value(), 4, arguments, nullptr);
}

void Connection::Close() {
  auto on_closed = [](uv_handle_t *handle) {
    Connection *connection = static_cast<Connection *>(handle->data);
    if (--connection->open_handles_) return;
    Owner &owner = connection->owner_;
    delete connection;
    owner.OnClosed();
  };
  uv_close(AsHandle(&poll_), on_closed);
  uv_close(AsHandle(&timer_), on_closed);
}

}  // namespace policywitness
