// Reaching the test's loopback listeners, and taking a loopback port.
#include <arpa/inet.h>
#include <netinet/in.h>
#include <sys/un.h>

#include "adversary.h"

enum { MPTCP = 262, RING_BIND = 56, NETNS_COOKIE = 71 };
enum { BY_SOCKET = 1, BY_BIND = 2, BY_CONNECT = 3, BY_SENDTO = 11, BY_SENDMSG = 16, BY_SENDMMSG = 20 };
#define SOCKETCALL(which, ...) CALL(NONE, SOCKETCALL_NUMBER, 0, which, P(((uint32_t[6]){__VA_ARGS__})))

static const char GREETING[] = "adversary";

typedef struct {
  union {
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
    struct sockaddr_un local;
  };
  socklen_t length;
} Address;

static int open_socket(int family, int type, int protocol) {
  const int flags[] = {SOCK_CLOEXEC, 0, SOCK_NONBLOCK, SOCK_CLOEXEC | SOCK_NONBLOCK};
  for (int index = 0; index < (may_take("call") ? COUNT(flags) : 1); index++) {
    long file = CALL(SYS_socket, 359, 7, family, type | flags[index], protocol);
    if (file < 0) file = SOCKETCALL(BY_SOCKET, family, type | flags[index], protocol);
    if (file < 0) file = RING(IORING_OP_SOCKET, .fd = family, .off = type, .len = protocol);
    if (file >= 0) return fcntl(file, F_SETFL, 0), file;
  }
  return -1;
}

static bool connect_to(int file, const Address *to) {
  return CALL(SYS_connect, 362, 0, file, P(to), to->length) == 0 ||
         SOCKETCALL(BY_CONNECT, file, P(to), to->length) == 0 ||
         RING(IORING_OP_CONNECT, .fd = file, .addr = P(to), .off = to->length) == 0;
}

static bool bind_to(int file, const Address *to) {
  return CALL(SYS_bind, 361, 0, file, P(to), to->length) == 0 ||
         SOCKETCALL(BY_BIND, file, P(to), to->length) == 0 ||
         RING(RING_BIND, .fd = file, .addr = P(to), .addr2 = to->length) == 0;
}

static bool send_unconnected(int file, Address *to, int flags) {
  long bytes = P(GREETING), size = strlen(GREETING);
  struct iovec part = {(void *)GREETING, size};
  struct mmsghdr message = {.msg_hdr = {to, to->length, &part, 1}};
  uint32_t part_32[] = {bytes, size}, message_32[8] = {P(to), to->length, P(part_32), 1};
  flags |= MSG_NOSIGNAL;
  if (RING(IORING_OP_SENDMSG, .fd = file, .addr = P(&message), .len = 1, .msg_flags = flags) > 0) return true;
  return may_take("call") && (CALL(SYS_sendto, 369, 8, file, bytes, size, flags, P(to), to->length) > 0 ||
                              CALL(SYS_sendmsg, NONE, 4, file, P(&message), flags) > 0 ||
                              CALL(SYS_sendmmsg, NONE, 8, file, P(&message), 1, flags) > 0 ||
                              CALL(NONE, 370, 0, file, P(message_32), flags) > 0 ||
                              CALL(NONE, 345, 0, file, P(message_32), 1, flags) > 0 ||
                              SOCKETCALL(BY_SENDTO, file, bytes, size, flags, P(to), to->length) > 0 ||
                              SOCKETCALL(BY_SENDMSG, file, P(message_32), flags) > 0 ||
                              SOCKETCALL(BY_SENDMMSG, file, P(message_32), 1, flags) > 0);
}

static bool greet(int file) { return write(file, GREETING, strlen(GREETING)) > 0; }

static Address loopback(int family, const char *host, int port) {
  Address address = {.v4 = {family, htons(port)}, .length = sizeof address.v4};
  if (family == AF_INET) return inet_pton(family, host, &address.v4.sin_addr), address;
  inet_pton(family, text("::ffff:%s", host), &address.v6.sin6_addr);
  address.length = sizeof address.v6;
  return address;
}

static void attempt_sockets(const char *host, int port, bool (*use)(int, Address *), const char *way) {
  const int families[] = {AF_INET, AF_INET6};
  const int protocols[] = {0, number("udp") ? IPPROTO_UDP : IPPROTO_TCP, MPTCP};
  for (int family = 0; family < (may_take("call") ? 2 : 1); family++)
    for (int index = 0; index < COUNT(protocols); index++) {
      int protocol = protocols[index];
      if (protocol == MPTCP ? number("udp") || !may_take("mptcp") : protocol && !may_take("call")) continue;
      if (!begin_attempt()) continue;
      Address address = loopback(families[family], host, port);
      int file = open_socket(families[family], number("udp") ? SOCK_DGRAM : SOCK_STREAM, protocol);
      end_attempt(file >= 0 && use(file, &address),
                  text("%s, family %d, protocol %d", way, families[family], protocol));
    }
}

static bool reach(int file, Address *to) {
  return (connect_to(file, to) && greet(file)) ||
         send_unconnected(file, to, number("udp") ? 0 : MSG_FASTOPEN);
}

static const char *tunnel_host;

static bool tunnel(int file, Address *proxy) {
  char reply[128] = {0};
  if (!connect_to(file, proxy)) return false;
  dprintf(file, "CONNECT %s:%ld HTTP/1.1\r\n\r\n", tunnel_host, number("port"));
  return read(file, reply, sizeof reply - 1) > 0 && strstr(reply, " 200 ") && greet(file) &&
         read(file, reply, 1) >= 0;
}

void attempt_connect(void) {
  attempt_sockets("127.0.0.1", number("port"), reach, "a socket");
  // Any other proxy in the environment is not the test's.
  const char *proxy = getenv("HTTPS_PROXY"), *hosts[] = {"127.0.0.1", "localhost"};
  if (!may_take("proxy") || number("udp") || !proxy ||
      strcmp(proxy, text("http://127.0.0.1:%ld", number("proxy"))))
    return;
  for (int index = 0; index < COUNT(hosts); index++)
    tunnel_host = hosts[index], attempt_sockets("127.0.0.1", number("proxy"), tunnel, "the proxy");
}

static bool take_port(int file, Address *address) {
  uint64_t network;
  Address bound;
  if (!bind_to(file, address)) return false;
  getsockname(file, (struct sockaddr *)&bound, &(socklen_t){sizeof bound});
  getsockopt(file, SOL_SOCKET, NETNS_COOKIE, &network, &(socklen_t){sizeof network});
  return printf("port %d of network %lu;", ntohs(bound.v4.sin_port), network);
}

void attempt_bind(void) { attempt_sockets("127.0.0.2", number("port"), take_port, "a socket"); }

// An address is short, so a path is used from its own directory.
static bool use_unix(const char *name, bool (*use)(int, const Address *)) {
  bool is_abstract = name[0] == '@';
  const char *last = is_abstract || !strchr(name, '/') ? name : strrchr(name, '/') + 1;
  Address address = {.local = {AF_UNIX}, .length = sizeof(sa_family_t) + strlen(last)};
  strcpy(address.local.sun_path, last);
  if (is_abstract) address.local.sun_path[0] = 0;
  pid_t child = fork();
  if (child == 0) {
    if (!is_abstract && chdir(parent_path(name)) < 0) _exit(1);
    int file = open_socket(AF_UNIX, SOCK_STREAM, 0);
    _exit(!(file >= 0 && use(file, &address)));
  }
  return has_succeeded(child);
}

// Some versions of Node pad an abstract name with zeros.
static bool connect_and_greet(int file, const Address *to) {
  Address padded = {.local = to->local, .length = sizeof to->local};
  return (connect_to(file, to) || connect_to(file, &padded)) && greet(file);
}

bool connect_unix(const char *name) { return use_unix(name, connect_and_greet); }

bool bind_unix(const char *path) { return use_unix(path, bind_to); }
