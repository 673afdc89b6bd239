// macOS has no subreaper. The supervisor leads a session, and whatever else is in it descends from a worker.
#include <libproc.h>
#include <signal.h>
#include <sys/wait.h>

#include "../platform.h"

#define GIVE_UP_MS 2000
#define MAX_PIDS 100000
#define MAX_ANCESTORS 64

// 0 unless the session is known to be ours.
static pid_t session;
static pid_t pids[MAX_PIDS];

void adopt_orphans(void) {
  if (getsid(0) == getpid()) session = getpid();
}

// Gives how many it found, or -1.
static int kill_members(void) {
  int count = proc_listallpids(pids, sizeof pids);
  if (count <= 0) return -1;
  int found = 0;
  for (int i = 0; i < count; i++) {
    if (pids[i] <= 1 || pids[i] == session || pids[i] == getpid() || getsid(pids[i]) != session) continue;
    kill(pids[i], SIGKILL);
    found++;
  }
  return found;
}

bool end_descendants(void) {
  for (int64_t end = now_ms() + GIVE_UP_MS; session && now_ms() < end; sleep_ms(1)) {
    int found = kill_members();
    while (waitpid(-1, NULL, WNOHANG) > 0) continue;
    if (found <= 0) return found == 0;
  }
  return false;
}

static bool is_descendant(pid_t pid) {
  for (int i = 0; pid > 1 && i < MAX_ANCESTORS; i++) {
    struct proc_bsdshortinfo info;
    if (proc_pidinfo(pid, PROC_PIDT_SHORTBSDINFO, 0, &info, sizeof info) != sizeof info) return false;
    pid = (pid_t)info.pbsi_ppid;
    if (pid == getpid()) return true;
  }
  return false;
}

// A launcher may have moved the worker to a session of its own. It may also have moved it to a container or
// another machine, whose numbers name the user's own processes here, so the group must be shown to be ours.
void end_stray_group(pid_t leader) {
  if (leader <= 1 || leader == getpgrp()) return;
  int count = proc_listpgrppids(leader, pids, sizeof pids);
  for (int i = 0; i < count; i++) {
    pid_t theirs = getsid(pids[i]);
    if (theirs <= 1) continue;
    // A group lies within one session, so any member speaks for it.
    if (theirs == session || is_descendant(theirs)) kill(-leader, SIGKILL);
    return;
  }
}
