// The system's libseccomp, loaded at run time so that only those who test seccomp profiles need it.

#include "libseccomp.h"

#include <dlfcn.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __linux__
#include <sys/prctl.h>
#endif

#include <cerrno>
#include <cstdint>
#include <new>
#include <optional>
#include <string>
#include <vector>

namespace policywitness {
namespace {

// struct scmp_arg_cmp
struct Condition {
  unsigned int index;
  int op;
  uint64_t value;
  uint64_t value_two;
};

// struct scmp_version
struct Version {
  unsigned int major_part;
  unsigned int minor_part;
  unsigned int micro_part;
};

// __NR_SCMP_ERROR. Other negative numbers stand for calls of other architectures.
constexpr int kUnknownName = -1;

struct Library {
  const Version *(*version)();
  int (*resolve_name)(const char *name);
  void *(*init)(uint32_t default_action);
  int (*add_rule)(void *filter, uint32_t action, int number, unsigned int count, const Condition *conditions);
  int (*export_bpf)(void *filter, int descriptor);
};

template <typename Function>
bool Bind(void *handle, const char *name, Function &function) {
  function = reinterpret_cast<Function>(dlsym(handle, name));
  return function != nullptr;
}

std::optional<Library> Open() {
  void *handle = dlopen("libseccomp.so.2", RTLD_NOW | RTLD_LOCAL);
  if (handle == nullptr) return std::nullopt;
  Library library{};
  if (Bind(handle, "seccomp_version", library.version) &&
      Bind(handle, "seccomp_syscall_resolve_name", library.resolve_name) &&
      Bind(handle, "seccomp_init", library.init) &&
      Bind(handle, "seccomp_rule_add_array", library.add_rule) &&
      Bind(handle, "seccomp_export_bpf", library.export_bpf)) {
    return library;
  }
  dlclose(handle);
  return std::nullopt;
}

const std::optional<Library> &Loaded() {
  static const std::optional<Library> library = Open();
  return library;
}

const Library &Required(Napi::Env env) {
  if (!Loaded()) throw Napi::Error::New(env, "libseccomp is not loaded");
  return *Loaded();
}

struct Rule {
  std::string name;
  uint32_t action;
  std::vector<Condition> conditions;
};

uint32_t Uint32At(Napi::Object object, const char *key) {
  return object.Get(key).As<Napi::Number>().Uint32Value();
}

uint64_t Uint64At(Napi::Object object, const char *key) {
  bool lossless;
  return object.Get(key).As<Napi::BigInt>().Uint64Value(&lossless);
}

Rule ReadRule(Napi::Object object) {
  Rule rule{object.Get("name").As<Napi::String>(), Uint32At(object, "action"), {}};
  auto conditions = object.Get("conditions").As<Napi::Array>();
  for (uint32_t i = 0; i < conditions.Length(); i++) {
    auto condition = conditions.Get(i).As<Napi::Object>();
    rule.conditions.push_back({Uint32At(condition, "index"), static_cast<int>(Uint32At(condition, "op")),
                               Uint64At(condition, "value"), Uint64At(condition, "valueTwo")});
  }
  return rule;
}

int OpenMemoryFile() {
#ifdef __linux__
  return memfd_create("seccomp-filter", MFD_CLOEXEC);
#else
  errno = ENOSYS;
  return -1;
#endif
}

// What the compiling process leaves in memory that it shares with this one.
struct Progress {
  // Stays kUnfinished if libseccomp hangs or crashes.
  int error;
  // The rule being added, or the number of rules once all are in.
  size_t rule;
};

constexpr int kUnfinished = -1;

// Adding a rule takes microseconds. Exporting the longest filter that the kernel accepts takes about a
// second.
constexpr time_t kSecondsToAdd = 1;
constexpr time_t kSecondsToExport = 15;

// Ends this process once it has used that much more CPU time.
void AllowCpuTime(time_t seconds) {
  const itimerval timer{{0, 0}, {seconds, 0}};
  setitimer(ITIMER_PROF, &timer, nullptr);
}

// A copy of this process must not outlive it, nor hold its sockets and its servers' leashes open.
void Detach([[maybe_unused]] pid_t parent, [[maybe_unused]] int kept) {
#ifdef __linux__
  constexpr long kCloseRange = 436;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != parent) _exit(0);
  if (kept > 0) syscall(kCloseRange, 0, kept - 1, 0);
  syscall(kCloseRange, kept + 1, ~0U, 0);
#endif
}

// Some overlapping conditions send libseccomp into an endless loop, which no thread could be taken out of. So
// it runs in a forked process, which also spares its unguarded globals from concurrent use.
class Compilation : public Napi::AsyncWorker {
 public:
  Compilation(Napi::Env env, const Library &library, uint32_t default_action, std::vector<Rule> rules)
      : AsyncWorker(env, "policywitness:libseccomp"),
        library_(library),
        default_action_(default_action),
        rules_(std::move(rules)),
        deferred_(env) {}

  Napi::Promise Promise() const { return deferred_.Promise(); }

 private:
  void Execute() override {
    // Before 2.6, libseccomp exports only to a descriptor.
    int output = OpenMemoryFile();
    if (output < 0) {
      progress_.error = errno;
      return;
    }
    progress_ = CompileInChild(output);
    if (progress_.error == 0) progress_.error = ReadProgram(output);
    close(output);
  }

  Progress CompileInChild(int output) const {
    void *memory = mmap(nullptr, sizeof(Progress), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    if (memory == MAP_FAILED) return {errno, rules_.size()};
    auto *shared = new (memory) Progress{kUnfinished, rules_.size()};
    // In the child, Node's handlers would pass a signal on to this process's event loop.
    sigset_t all, previous;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    pid_t parent = getpid();
    pid_t child = fork();
    if (child == 0) {
      Detach(parent, output);
      const rlimit none{0, 0};
      setrlimit(RLIMIT_CORE, &none);
      signal(SIGPROF, SIG_DFL);
      sigdelset(&all, SIGPROF);
      pthread_sigmask(SIG_SETMASK, &all, nullptr);
      shared->error = Compile(output, shared->rule);
      _exit(0);
    }
    if (child < 0) shared->error = errno;
    while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) continue;
    pthread_sigmask(SIG_SETMASK, &previous, nullptr);
    Progress progress = *shared;
    munmap(memory, sizeof(Progress));
    return progress;
  }

  int Compile(int output, volatile size_t &index) const {
    void *filter = library_.init(default_action_);
    if (filter == nullptr) return EINVAL;
    for (index = 0; index < rules_.size(); index = index + 1) {
      const Rule &rule = rules_[index];
      AllowCpuTime(kSecondsToAdd);
      int result = library_.add_rule(filter, rule.action, library_.resolve_name(rule.name.c_str()),
                                     rule.conditions.size(), rule.conditions.data());
      if (result < 0) return -result;
    }
    AllowCpuTime(kSecondsToExport);
    return -library_.export_bpf(filter, output);
  }

  int ReadProgram(int output) {
    off_t size = lseek(output, 0, SEEK_END);
    if (size <= 0) return EIO;
    program_.resize(size);
    return pread(output, program_.data(), program_.size(), 0) == size ? 0 : EIO;
  }

  void OnOK() override {
    auto result = Napi::Object::New(Env());
    if (progress_.error == 0) {
      result["program"] = Napi::Buffer<uint8_t>::Copy(Env(), program_.data(), program_.size());
    } else {
      if (progress_.error != kUnfinished) result["errno"] = progress_.error;
      if (progress_.rule < rules_.size()) result["rule"] = static_cast<double>(progress_.rule);
    }
    deferred_.Resolve(result);
  }

  void OnError(const Napi::Error &error) override { deferred_.Reject(error.Value()); }

  const Library &library_;
  const uint32_t default_action_;
  const std::vector<Rule> rules_;
  const Napi::Promise::Deferred deferred_;
  Progress progress_{0, rules_.size()};
  std::vector<uint8_t> program_;
};

Napi::Value LibseccompVersion(const Napi::CallbackInfo &info) {
  if (!Loaded()) return info.Env().Null();
  const Version *version = Loaded()->version();
  return Napi::String::New(info.Env(), std::to_string(version->major_part) + "." +
                                           std::to_string(version->minor_part) + "." +
                                           std::to_string(version->micro_part));
}

Napi::Value LibseccompKnows(const Napi::CallbackInfo &info) {
  std::string name = info[0].As<Napi::String>();
  return Napi::Boolean::New(info.Env(), Required(info.Env()).resolve_name(name.c_str()) != kUnknownName);
}

Napi::Value LibseccompCompile(const Napi::CallbackInfo &info) {
  auto list = info[1].As<Napi::Array>();
  std::vector<Rule> rules;
  for (uint32_t i = 0; i < list.Length(); i++) rules.push_back(ReadRule(list.Get(i).As<Napi::Object>()));
  uint32_t default_action = info[0].As<Napi::Number>().Uint32Value();
  // It deletes itself once it has settled the promise.
  auto *compilation = new Compilation(info.Env(), Required(info.Env()), default_action, std::move(rules));
  compilation->Queue();
  return compilation->Promise();
}

}  // namespace

void ExportLibseccomp(Napi::Env env, Napi::Object exports) {
  exports["libseccompVersion"] = Napi::Function::New<LibseccompVersion>(env);
  exports["libseccompKnows"] = Napi::Function::New<LibseccompKnows>(env);
  exports["libseccompCompile"] = Napi::Function::New<LibseccompCompile>(env);
}

}  // namespace policywitness
