#pragma once

#include <sys/types.h>

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

namespace policywitness {

// What a server takes from this process when it starts, and passes on to its workers.
struct Inheritance {
  static Inheritance Current();
  bool operator==(const Inheritance &other) const { return values == other.values; }

  std::vector<uint64_t> values;  // user and group ids, the working directory's inode
};

// The worker's executable in its `--serve` role, with the memory and the descriptors that lead to it.
class ServerProcess {
 public:
  static constexpr int kNothing = -1;
  static constexpr int kHangup = -2;

  // Gives null, and sets `error`, on failure.
  static std::unique_ptr<ServerProcess> Start(const std::string &path, size_t region_size, int &error);
  ~ServerProcess();

  const std::string &path() const { return path_; }
  const Inheritance &inheritance() const { return inheritance_; }
  char *region() const { return region_; }
  size_t region_size() const { return region_size_; }
  int socket() const { return socket_; }

  void Send(unsigned char message);
  // A message, kNothing or kHangup. Never waits.
  int Receive();
  // Undoes a SIGSTOP that someone may have sent to any of its processes.
  void Continue();
  // Its supervisor ends the server, cleans up and exits. The same happens when this process dies.
  void Dismiss();
  void Kill();
  void AwaitHangup(int timeout_ms);
  // For after the hangup. Gives the exit code, or 128 plus the signal.
  int Reap();

 private:
  ServerProcess() = default;
  int Spawn(int region, int socket, int parent_socket);

  std::string path_;
  Inheritance inheritance_;
  pid_t pid_ = 0;
  char *region_ = nullptr;
  size_t region_size_ = 0;
  int socket_ = -1;
  int parent_socket_ = -1;
};

}  // namespace policywitness
