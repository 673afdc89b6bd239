// Ends a whole process tree, daemons included, by being the subreaper of all of it.
#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "../platform.h"

#define GIVE_UP_MS 2000

void adopt_orphans(void) { prctl(PR_SET_CHILD_SUBREAPER, 1); }

static void kill_children(void) {
  DIR *processes = opendir("/proc");
  if (!processes) return;
  for (struct dirent *entry; (entry = readdir(processes));) {
    pid_t pid = atoi(entry->d_name);
    siginfo_t unused;
    // Only a child can be waited for, and its pid stays its own until we reap it.
    if (pid <= 1 || waitid(P_PID, (id_t)pid, &unused, WEXITED | WNOHANG | WNOWAIT | __WALL) != 0) continue;
    pid_t group = getpgid(pid);
    // The server has a session of its own, so any other group of a child holds only descendants.
    if (group > 1 && group != getpgrp()) kill(-group, SIGKILL);
    kill(pid, SIGKILL);
  }
  closedir(processes);
}

static bool reap_children(void) {
  pid_t reaped;
  while ((reaped = waitpid(-1, NULL, WNOHANG | __WALL)) > 0) continue;
  return reaped < 0;
}

bool end_descendants(void) {
  for (int64_t end = now_ms() + GIVE_UP_MS; !reap_children(); sleep_ms(1)) {
    if (now_ms() > end) return false;
    kill_children();
  }
  return true;
}

void end_stray_group(pid_t leader) { (void)leader; }
