// One program with several roles, so that there is one file to ship, sign and make visible to a launcher.
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "platform.h"
#include "server/server.h"
#include "validator/validator.h"
#include "worker.h"

static enum pw_exit open_inherited(struct channel *channel) {
  size_t size;
  void *base = map_region(&size);
  if (!base) return PW_EXIT_NO_REGION;
  fcntl(PW_FD_SOCKET, F_SETFD, FD_CLOEXEC);
  signal_when_orphaned(SIGKILL);
  return open_shared(channel, base, size, PW_FD_SOCKET);
}

int main(int argc, char **argv) {
  const char *role = argc > 1 ? argv[1] : "";
  bool streamed = strcmp(role, "--stdio") == 0;
  if (strcmp(role, "--serve") == 0) {
    block_signals();
    return supervise();
  }
  if (streamed || strcmp(role, "--worker") == 0) {
    block_signals();
    struct channel channel;
    enum pw_exit refusal = streamed ? open_streamed(&channel) : open_inherited(&channel);
    if (refusal) return refusal;
    work(&channel);
  }
#ifdef PW_WITH_SEATBELT
  if (strcmp(role, "--batch") == 0 && argc == 3) return validate(argv[2]);
#endif
  fputs("This is the worker of the policywitness library, which starts it.\n", stderr);
  return PW_EXIT_USAGE;
}
