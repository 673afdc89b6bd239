// The least that a C program can do to try files under Landlock: the benchmark's baseline.
//
//   prober open DIR FILE...     fork, allow reading beneath DIR, open each file, reap; print how many opened
//   prober time DIR FILE... ''  the same for each such group in turn; print the median in milliseconds
//   prober run DIR PROGRAM...   allow reading beneath DIR and the system's directories, then become PROGRAM
#define _GNU_SOURCE
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { CREATE_RULESET = 444, ADD_RULE, RESTRICT_SELF, READ_FILE = 4 };

static void confine(char **directories, int count) {
  uint64_t handled = READ_FILE;
  long ruleset = syscall(CREATE_RULESET, &handled, sizeof handled, 0);
  for (int i = 0; i < count; i++) {
    struct __attribute__((packed)) {
      uint64_t access;
      int32_t parent;
    } rule = {READ_FILE, open(directories[i], O_PATH | O_CLOEXEC)};
    syscall(ADD_RULE, ruleset, 1, &rule, 0);
  }
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || syscall(RESTRICT_SELF, ruleset, 0) != 0) _exit(99);
}

static void probe(char **arguments, int *opened) {
  *opened = 0;
  if (fork() == 0) {
    confine(arguments, 1);
    for (char **path = arguments + 1; *path && **path; path++) {
      int file = open(*path, O_RDONLY);
      if (file >= 0) *opened += close(file) == 0;
    }
    _exit(0);
  }
  wait(NULL);
}

static double now_ms(void) {
  struct timespec time;
  clock_gettime(CLOCK_MONOTONIC, &time);
  return time.tv_sec * 1e3 + time.tv_nsec / 1e6;
}

static int ascending(const void *a, const void *b) {
  return *(const double *)a > *(const double *)b ? 1 : -1;
}

int main(int argc, char **argv) {
  if (argc < 4) return 2;
  if (strcmp(argv[1], "run") == 0) {
    confine((char *[]){argv[2], "/usr", "/lib", "/bin", "/etc"}, 5);
    return execv(argv[3], argv + 3);
  }
  int *opened = mmap(NULL, sizeof *opened, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (strcmp(argv[1], "open") == 0) {
    probe(argv + 2, opened);
    printf("%d\n", *opened);
    return 0;
  }
  int rounds = 0;
  double times[argc];
  for (char **group = argv + 2; *group; group++) {
    double start = now_ms();
    probe(group, opened);
    times[rounds++] = now_ms() - start;
    while (**group) group++;
  }
  qsort(times, rounds, sizeof *times, ascending);
  printf("%f\n", times[rounds / 2]);
}
