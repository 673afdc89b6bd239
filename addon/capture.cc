#include "capture.h"

#ifdef __linux__
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <memory>
#include <string>
#include <vector>

#include "descriptor.h"

namespace policywitness {
namespace {

// Both streams are files in memory, so neither side ever waits for the other to read.
class Program : public Napi::AsyncWorker {
 public:
  explicit Program(Napi::Promise::Deferred result) : AsyncWorker(result.Env()), result_(result) {}

  // Gives an errno.
  int Start(std::vector<std::string> arguments, const std::string &text) {
    Descriptor input;
    if (!input.Take(memfd_create("input", MFD_CLOEXEC)) ||
        !output_.Take(memfd_create("output", MFD_CLOEXEC))) {
      return errno;
    }
    ssize_t written = pwrite(input.get(), text.data(), text.size(), 0);
    if (written != static_cast<ssize_t>(text.size())) return written < 0 ? errno : ENOSPC;

    std::vector<char *> argv;
    for (std::string &argument : arguments) argv.push_back(argument.data());
    argv.push_back(nullptr);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input.get(), STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output_.get(), STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    int error = posix_spawn(&pid_, argv[0], &actions, nullptr, argv.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    return error;
  }

 private:
  void Execute() override {
    while (waitpid(pid_, &status_, 0) < 0 && errno == EINTR) {
    }
  }

  void OnOK() override {
    off_t size = lseek(output_.get(), 0, SEEK_END);
    auto output = Napi::Buffer<char>::New(Env(), static_cast<size_t>(size));
    if (pread(output_.get(), output.Data(), output.Length(), 0) != size) {
      return result_.Resolve(Napi::Number::New(Env(), -EIO));
    }
    Napi::Object ending = Napi::Object::New(Env());
    ending["output"] = output;
    ending["signal"] = WIFSIGNALED(status_) ? WTERMSIG(status_) : 0;
    result_.Resolve(ending);
  }

  Napi::Promise::Deferred result_;
  Descriptor output_;
  pid_t pid_ = 0;
  int status_ = 0;
};

}  // namespace

Napi::Value Capture(const Napi::CallbackInfo &info) {
  auto argv = info[0].As<Napi::Array>();
  std::vector<std::string> arguments;
  for (uint32_t at = 0; at < argv.Length(); at++) arguments.push_back(argv.Get(at).As<Napi::String>());
  auto result = Napi::Promise::Deferred::New(info.Env());
  auto program = std::make_unique<Program>(result);
  int error = program->Start(arguments, info[1].As<Napi::String>());
  if (error) result.Resolve(Napi::Number::New(info.Env(), -error));
  // A queued worker deletes itself.
  if (!error) program.release()->Queue();
  return result.Promise();
}

}  // namespace policywitness
#endif
