// What the test needs to see from outside the sandbox, and Node cannot.
#include <fcntl.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { NETNS_COOKIE = 71 };

static void print_handle(const char *path) {
  union {
    struct file_handle handle;
    unsigned char bytes[sizeof(struct file_handle) + MAX_HANDLE_SZ];
  } found = {.handle.handle_bytes = MAX_HANDLE_SZ};
  int mount;
  if (name_to_handle_at(AT_FDCWD, path, &found.handle, &mount, 0) == 0)
    for (size_t index = 0; index < sizeof found.handle + found.handle.handle_bytes; index++)
      printf("%02x", found.bytes[index]);
  puts("");
}

// Says whether SIGURG or SIGIO came before standard input ended.
static void await_signal(void) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGURG);
  sigaddset(&signals, SIGIO);
  sigprocmask(SIG_BLOCK, &signals, NULL);
  dprintf(STDOUT_FILENO, "ready");
  getchar();
  sigpending(&signals);
  if (!sigisemptyset(&signals)) printf("signalled");
}

int main(int count, char **arguments) {
  const char *task = arguments[1];
  if (!strcmp(task, "handles"))
    for (int index = 2; index < count; index++) print_handle(arguments[index]);
  if (!strcmp(task, "attribute") && fgetxattr(STDIN_FILENO, "user.mark", NULL, 0) > 0) printf("set");
  if (!strcmp(task, "signal")) await_signal();
  if (!strcmp(task, "network")) {
    uint64_t cookie = 0;
    getsockopt(socket(AF_INET, SOCK_DGRAM, 0), SOL_SOCKET, NETNS_COOKIE, &cookie,
               &(socklen_t){sizeof cookie});
    printf("%lu", cookie);
  }
}
