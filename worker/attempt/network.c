// connect and bind. A refused socket() counts as a refused attempt, since that is how a filter forbids a
// network.
#include <arpa/inet.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "../object.h"
#include "../platform.h"
#include "attempt.h"

// macOS has no such flag, and start_program() passes no stray descriptor on there.
#ifndef SOCK_CLOEXEC
#define SOCK_CLOEXEC 0
#endif

union address {
  struct sockaddr any;
  struct sockaddr_in v4;
  struct sockaddr_in6 v6;
  struct sockaddr_un local;
};

// Gives the address's length, or 0.
static socklen_t parse_address(const struct attempt *attempt, union address *address) {
  const struct pw_step *step = attempt->step;
  const char *text = attempt->target;
  memset(address, 0, sizeof *address);
  if (step->kind == PW_KIND_CONNECT_UNIX) {
    bool abstract = text[0] == '@';
    size_t length = strlen(text) + !abstract;
    if (length > sizeof address->local.sun_path) return 0;
    address->local.sun_family = AF_UNIX;
    memcpy(address->local.sun_path + abstract, text + abstract, length - abstract);
    return (socklen_t)(offsetof(struct sockaddr_un, sun_path) + length);
  }
  if (inet_pton(AF_INET, text, &address->v4.sin_addr) == 1) {
    address->v4.sin_family = AF_INET;
    address->v4.sin_port = htons((uint16_t)step->number);
    return sizeof address->v4;
  }
  address->v6.sin6_family = AF_INET6;
  address->v6.sin6_port = htons((uint16_t)step->number);
  return inet_pton(AF_INET6, text, &address->v6.sin6_addr) == 1 ? sizeof address->v6 : 0;
}

static void connect_in_time(struct attempt *attempt, int endpoint, const union address *address,
                            socklen_t length) {
  if (OWN(fcntl, endpoint, F_SETFL, O_NONBLOCK) != 0) {
    conclude(attempt, PW_OUTCOME_HARNESS_FAILED, errno);
    return;
  }
  PROBE(attempt, RAW(connect, endpoint, &address->any, length));
  if (attempt->result->error != EINPROGRESS) return;
  int ready = wait_for(&(struct pollfd){endpoint, POLLOUT, 0}, 1, PW_CONNECT_MS);
  int error = ETIMEDOUT;
  socklen_t size = sizeof error;
  if (ready < 0 || (ready && OWN(getsockopt, endpoint, SOL_SOCKET, SO_ERROR, &error, &size) != 0)) {
    conclude(attempt, PW_OUTCOME_HARNESS_FAILED, errno);
    return;
  }
  // A filter can answer EINPROGRESS too, and then no connection was ever begun.
  union address own = {0};
  size = sizeof own;
  if (!error && (OWN(getsockname, endpoint, &own.any, &size) != 0 || !own.v4.sin_port)) error = EINPROGRESS;
  conclude(attempt, error ? PW_OUTCOME_FAILED : PW_OUTCOME_OK, error);
}

// Gives -1 if there is no socket.
static int open_socket(struct attempt *attempt, union address *address, socklen_t *length) {
  *length = parse_address(attempt, address);
  if (!*length) {
    conclude(attempt, PW_OUTCOME_HARNESS_FAILED, EINVAL);
    return -1;
  }
  int type = (strcmp(attempt->second, "udp") == 0 ? SOCK_DGRAM : SOCK_STREAM) | SOCK_CLOEXEC;
  return opened(attempt, PROBE(attempt, RAW(socket, address->any.sa_family, type, 0)));
}

static void close_socket(struct attempt *attempt, int endpoint) {
  bool has_path = attempt->step->kind == PW_KIND_CONNECT_UNIX && attempt->target[0] != '@';
  if (attempt->observe) {
    attempt->result->seen = has_path ? object_at(attempt->target, true) : network_namespace(endpoint);
  }
  OWN(close, endpoint);
}

void attempt_bind(struct attempt *attempt) {
  union address address;
  socklen_t length;
  int endpoint = open_socket(attempt, &address, &length);
  if (endpoint < 0) return;
  // A connection that has just closed must not make the port look taken.
  int on = 1;
  if (strcmp(attempt->second, "udp") != 0)
    OWN(setsockopt, endpoint, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  PROBE(attempt, RAW(bind, endpoint, &address.any, length));
  close_socket(attempt, endpoint);
}

void attempt_connect(struct attempt *attempt) {
  union address address;
  socklen_t length;
  int endpoint = open_socket(attempt, &address, &length);
  if (endpoint < 0) return;
  connect_in_time(attempt, endpoint, &address, length);
  // Some programs, Node 20 among them, pad an abstract name with NULs, which makes it another name.
  if (attempt->target[0] == '@' && attempt->result->error == ECONNREFUSED) {
    connect_in_time(attempt, endpoint, &address, sizeof address.local);
  }
  close_socket(attempt, endpoint);
}

void attempt_connect_unix(struct attempt *attempt) { attempt_connect(attempt); }
