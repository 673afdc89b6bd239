#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>

#include "policywitness.h"

namespace policywitness {

// Closes at the end of its scope. It lies above the descriptors that a child is given, so that moving
// one into place cannot overwrite another.
class Descriptor {
 public:
  Descriptor() = default;
  Descriptor(const Descriptor &) = delete;
  ~Descriptor() {
    if (value_ >= 0) close(value_);
  }

  bool Take(int descriptor) {
    if (descriptor < 0) return false;
    value_ = fcntl(descriptor, F_DUPFD_CLOEXEC, PW_FD_PARENT + 1);
    int error = errno;
    close(descriptor);
    errno = error;
    return value_ >= 0;
  }
  int get() const { return value_; }
  int Release() {
    int value = value_;
    value_ = -1;
    return value;
  }

 private:
  int value_ = -1;
};

}  // namespace policywitness
