// The addon starts a supervisor, which forks the server and cleans up after it, however it ends.
// The server is never restricted. For each session it starts a worker, guards each step and takes the
// controls.
#pragma once

#include <stddef.h>

struct server {
  char *host_region;
  size_t region_size;  // Of the host's region and of the worker's.
  int supervisor;      // A socket that is readable once the supervisor wants the server to end, or is gone.
  int worker_file;
  char *worker_region;
};

// Both give an exit code.
int supervise(void);
int serve(struct server *server);
