// The addon starts a keeper, which forks the server and cleans up after it, however it ends.
// The server is never restricted. For each run it starts a worker, guards each step and takes the controls.
#pragma once

#include <stddef.h>

struct server {
  char *host_region;
  size_t region_size;  // Of the host's region and of the worker's.
  int lifeline;        // Readable once the keeper wants the server to end, or is gone.
  int worker_file;
  char *worker_region;
};

// Both give an exit code.
int keep_server(void);
int serve(struct server *server);
