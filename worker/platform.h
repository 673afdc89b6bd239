// Everything that differs between Linux and macOS. linux/ and darwin/ each implement it.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <unistd.h>

#include "policywitness.h"

// The session's cookie. The seccomp filters that we install let a call through that has it as its sixth
// argument.
extern uint64_t harness_cookie;
// The sixth argument of a probed call: 0, or the cookie during a question that is not about those filters.
extern uint64_t probe_cookie;

// RAW makes exactly the named system call, for the policy to judge. OWN makes a call that only the harness
// needs, so that a policy which forbids fork or close cannot read as denying something else.
#ifdef __linux__
#include <sys/syscall.h>
#ifndef SYS_fstatat
#define SYS_fstatat SYS_newfstatat
#endif
#ifndef SYS_pidfd_open
#define SYS_pidfd_open 434
#endif
#ifndef SYS_close_range
#define SYS_close_range 436
#endif
#ifndef SYS_open_tree
#define SYS_open_tree 428
#endif
#ifndef SYS_faccessat2
#define SYS_faccessat2 439
#endif
#ifndef SYS_mount_setattr
#define SYS_mount_setattr 442
#endif
#ifndef SYS_landlock_create_ruleset
#define SYS_landlock_create_ruleset 444
#define SYS_landlock_add_rule 445
#define SYS_landlock_restrict_self 446
#endif
#ifndef AT_RECURSIVE
#define AT_RECURSIVE 0x8000
#endif
#define FIVE(a, b, c, d, e, ...) (long)(a), (long)(b), (long)(c), (long)(d), (long)(e)
#define RAW(name, ...) syscall(SYS_##name, FIVE(__VA_ARGS__, 0, 0, 0, 0, 0), probe_cookie)
#define OWN(name, ...) syscall(SYS_##name, FIVE(__VA_ARGS__, 0, 0, 0, 0, 0), harness_cookie)
#else
#define RAW(name, ...) name(__VA_ARGS__)
#define OWN(name, ...) name(__VA_ARGS__)
#endif

// Whether a restricted worker may use its socket. Seatbelt has no way round a profile, so there it spins.
extern const bool worker_can_signal;
// Whether a worker can be forked from the server instead of spawned.
extern const bool worker_can_fork;

// These are safe under any policy.
_Noreturn void leave(int code);
int64_t now_ms(void);
int wait_for(struct pollfd *descriptors, nfds_t count, int timeout_ms);
void sleep_ms(int64_t duration);
int make_pipe(int ends[2]);
// Closes a descriptor unless it is -1, and makes it so.
void shut(int *descriptor);
void raise_unblocked(int signal);

int make_socket_pair(int ends[2]);
int make_shared_file(size_t size);
void close_from(int first);
// Gives the pages of shared memory back to the system. What they hold afterwards is undefined.
void release_pages(void *start, size_t length);
uint64_t random_cookie(void);
void signal_when_orphaned(int signal);

#define USUAL_DESCRIPTOR_LIMIT 1024

struct pw_process describe_process(void);
// A number above every open descriptor or, where that cannot be told, the usual limit.
int count_descriptor_slots(void);

#ifdef __linux__
// True too if it cannot be told.
bool is_under_landlock(void);
// 0 if it cannot be told.
uint64_t identify_mount(const char *path);
#endif

#define PROGRAM_DESCRIPTORS 5

struct program {
  const char *path;
  char **argv;
  char **envp;
  const char *cwd;                       // Empty to inherit it.
  int descriptors[PROGRAM_DESCRIPTORS];  // What becomes 0, 1, 2...; -1 to leave one alone.
  bool own_group;
  bool suspended;            // It is loaded, and stops before its first instruction.
  int (*before_exec)(void);  // Runs in the child, and gives an errno or 0.
};

struct process {
  pid_t pid;
  int watch;  // Readable once it has ended, or -1 where it must be polled for.
  int error;
  int signal;
};

// FAILED and KILLED are about the exec itself; anything else that goes wrong is HARNESS_FAILED.
enum pw_outcome start_program(const struct program *program, struct process *process);

// A `watch` for a child that was forked.
int watch_process(pid_t pid);

// Makes this process the parent of every descendant that loses its own.
void adopt_orphans(void);
// Kills and reaps every descendant. False if some remain.
bool end_descendants(void);
// Ends what a program has left running, where end_descendants() would not find it.
void end_stray_group(pid_t leader);

// PW_TRAIT_EMPTY or PW_TRAIT_FILLED for an open directory; -1 if it cannot be read. `probed` picks RAW.
int directory_traits(int descriptor, bool probed);
// PW_TRAIT_PROCFS, PW_TRAIT_OVERLAY or 0.
int filesystem_traits(const char *path);
bool is_mount_point(const char *path);
bool has_file_capabilities(const char *path);
// Changes to the directory that a descriptor holds or, given a path, to that one with the mounts on top of it
// taken away. Gives a descriptor of the directory that it left; -1 if it was refused; -2 for any other
// failure.
int enter_start(int descriptor, const char *uncovered, bool writable);
enum pw_type device_type(dev_t device);
// What tells an inode from a later one with the same number. 0 where the file system offers nothing.
uint64_t birth_stamp(const char *path);
// These identify a namespace, or give PW_TYPE_UNKNOWN.
struct pw_object pid_namespace(void);
struct pw_object network_namespace(int socket);

// 0 if the entry could be removed, were it of the right type and empty; otherwise an errno. Changes nothing.
int check_removable(const char *path, bool directory);
int swap_entries(const char *first, const char *second);
