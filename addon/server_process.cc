#include "server_process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "descriptor.h"
#include "policywitness.h"

namespace policywitness {
namespace {

#ifdef __linux__
constexpr int kSocketType = SOCK_STREAM | SOCK_CLOEXEC;
constexpr short kSpawnFlags = POSIX_SPAWN_SETSID;

int NewSharedFile() { return memfd_create("policywitness-host", MFD_CLOEXEC); }
#else
constexpr int kSocketType = SOCK_STREAM;
constexpr short kSpawnFlags = POSIX_SPAWN_SETSID | POSIX_SPAWN_CLOEXEC_DEFAULT;

int NewSharedFile() {
  std::string name = "/pw." + std::to_string(arc4random()) + std::to_string(arc4random());
  int file = shm_open(name.c_str(), O_RDWR | O_CREAT | O_EXCL, 0600);
  if (file >= 0) shm_unlink(name.c_str());
  return file;
}
#endif

bool MakePair(Descriptor &ours, Descriptor &theirs) {
  int ends[2];
  if (socketpair(AF_UNIX, kSocketType, 0, ends) != 0) return false;
  bool first = ours.Take(ends[0]);
  return theirs.Take(ends[1]) && first;
}

}  // namespace

Inheritance Inheritance::Current() {
  struct stat directory = {};
  // Without the right to search it, the directory cannot be told from another, and stays as it was.
  stat(".", &directory);
  Inheritance current{
      {getuid(), geteuid(), getgid(), getegid(), static_cast<uint64_t>(directory.st_dev), directory.st_ino}};
  std::vector<gid_t> groups(64);
  int count;
  while ((count = getgroups(static_cast<int>(groups.size()), groups.data())) < 0 && errno == EINVAL) {
    groups.resize(groups.size() * 4);
  }
  if (count > 0) current.values.insert(current.values.end(), groups.begin(), groups.begin() + count);
  return current;
}

std::unique_ptr<ServerProcess> ServerProcess::Start(const std::string &path, size_t region_size, int &error) {
  std::unique_ptr<ServerProcess> server(new ServerProcess());
  Descriptor file, socket, their_socket, parent_socket, their_parent_socket;
  void *region = MAP_FAILED;
  if (!file.Take(NewSharedFile()) || ftruncate(file.get(), static_cast<off_t>(region_size)) != 0 ||
      !MakePair(socket, their_socket) || !MakePair(parent_socket, their_parent_socket) ||
      (region = mmap(nullptr, region_size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0)) ==
          MAP_FAILED) {
    error = errno;
    return nullptr;
  }
  server->path_ = path;
  server->inheritance_ = Inheritance::Current();
  server->region_ = static_cast<char *>(region);
  server->region_size_ = region_size;
  server->socket_ = socket.Release();
  server->parent_socket_ = parent_socket.Release();
  error = server->Spawn(file.get(), their_socket.get(), their_parent_socket.get());
  return error ? nullptr : std::move(server);
}

// posix_spawn does not copy this process's page tables, so its cost does not grow with the heap.
int ServerProcess::Spawn(int region, int socket, int parent_socket) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int stream = 0; stream < 3; stream++) {
    posix_spawn_file_actions_addopen(&actions, stream, "/dev/null", O_RDWR, 0);
  }
  posix_spawn_file_actions_adddup2(&actions, region, PW_FD_REGION);
  posix_spawn_file_actions_adddup2(&actions, socket, PW_FD_SOCKET);
  posix_spawn_file_actions_adddup2(&actions, parent_socket, PW_FD_PARENT);

  // In a session of its own, Ctrl-C does not stop it from cleaning up, and no probe can reach the terminal.
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t all;
  sigfillset(&all);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, kSpawnFlags | POSIX_SPAWN_SETSIGDEF);

  char role[] = "--serve";
  char *argv[] = {path_.data(), role, nullptr};
  char *envp[] = {nullptr};
  int error = posix_spawn(&pid_, path_.c_str(), &actions, &attributes, argv, envp);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return error;
}

ServerProcess::~ServerProcess() {
  if (region_) munmap(region_, region_size_);
  if (socket_ >= 0) close(socket_);
  if (parent_socket_ >= 0) close(parent_socket_);
}

// A server that is gone shows as a hangup, so a failure needs no handling here. Node ignores SIGPIPE.
void ServerProcess::Send(unsigned char message) { send(socket_, &message, 1, MSG_DONTWAIT); }

int ServerProcess::Receive() {
  unsigned char message;
  ssize_t count = recv(socket_, &message, 1, MSG_DONTWAIT);
  if (count == 1) return message;
  return count < 0 && (errno == EAGAIN || errno == EINTR) ? kNothing : kHangup;
}

void ServerProcess::Continue() { kill(-pid_, SIGCONT); }

void ServerProcess::Dismiss() {
  if (parent_socket_ >= 0) close(parent_socket_);
  parent_socket_ = -1;
  Continue();
}

void ServerProcess::Kill() { kill(-pid_, SIGKILL); }

void ServerProcess::AwaitHangup(int timeout_ms) {
  pollfd watched = {socket_, POLLIN, 0};
  while (Receive() != kHangup && poll(&watched, 1, timeout_ms) != 0) continue;
}

int ServerProcess::Reap() {
  // Until the supervisor is reaped, its number still names its group. It has let go of the socket, so it is
  // exiting, and this wait is short.
  Kill();
  int status = 0;
  while (waitpid(pid_, &status, 0) < 0 && errno == EINTR) continue;
  return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

}  // namespace policywitness
