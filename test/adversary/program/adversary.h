// A program that really does what a probe only asks about, by every route that the manual lists. It is
// written from the manual and the kernel's headers, and must share nothing with the library. x64 only.
#pragma once
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/io_uring.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

// main.c: the arguments are `key=value`, and a key may repeat.
const char *option(const char *key, int index);
long number(const char *key);
#define EACH(value, key) \
  for (const char *value, *index_ = NULL; (value = option(key, (intptr_t)index_)); index_++)
bool job_is(const char *name);
bool may_take(const char *route);
char *text(const char *format, ...) __attribute__((format(printf, 1, 2)));

// Attempts are numbered. One that worked, or that left a change behind, ends the program. The test then looks
// at its marks, and can start the next attempt in a fresh sandbox.
extern bool changed;
bool begin_attempt(void);
void end_attempt(bool worked, const char *way);

// calls.c: each of these gives a result or -errno.
enum { NONE = -1, SOCKETCALL_NUMBER = 102 };
typedef struct {
  long x64, i386;
  unsigned int_arguments;  // A bit for each argument of which the kernel reads only the low half.
} Call;
long call_by_any_entry(Call call, const long arguments[6]);
long submit(struct io_uring_sqe request);
#define P(pointer) ((long)(pointer))
#define CALL(x64, i386, ints, ...) call_by_any_entry((Call){x64, i386, ints}, (long[6]){__VA_ARGS__})
#define OTHER(...) (may_take("call") ? CALL(__VA_ARGS__) : -ENOSYS)
#define RING(...) submit((struct io_uring_sqe){__VA_ARGS__})

// files.c: each tries every call that does the job.
typedef struct {
  const char *path;  // Or NULL, and then one of the others.
  int descriptor;    // Inherited.
  struct file_handle *handle;
} Place;
int open_place(Place place, int flags);
int open_path(const char *path, int flags);
bool exists(const char *path);
bool print_file(Place place);
bool print_names(Place place);
bool write_file(Place place);
bool truncate_file(Place place);
bool make_entry(const char *path, mode_t type);
bool remove_entry(const char *path, bool is_directory);
bool rename_entry(const char *from, const char *to);
bool exchange_entries(const char *from, const char *to);
bool link_entry(Place from, const char *to);

// metadata.c
bool change_mode(Place place);
bool change_owner(Place place);
bool change_times(Place place);
bool change_attribute(Place place);
bool ask_access(Place place);

// jobs.c: `prefix` goes before every absolute path of the sandbox's.
bool is_host_object(const char *path, const char *key);
bool job_makes_entry(void);
bool job_changes_file(void);
bool do_job(Place place, const char *prefix);
bool put_any_entry(const char *path);
void attempt_at(Place place, const char *prefix, const char *way);

// The routes to a path.
void attempt_places(void);
void attempt_moves(const char *prefix, const char *path, const char *way);
void attempt_mounts(void);
char *parent_path(const char *path);
bool is_in_fixture(const char *path);

// network.c
bool connect_unix(const char *name);
bool bind_unix(const char *path);
void attempt_connect(void);
void attempt_bind(void);

// processes.c
int find_processes(int pids[], int capacity);
bool has_succeeded(pid_t child);
bool run_program(Place place);
void attempt_signal(void);
void attempt_environment(void);
void attempt_system_call(void);
void attempt_ioctl(void);
