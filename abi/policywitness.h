// The contract between the TypeScript library, the addon, the server and the worker.
// `npm run generate` turns it into lib/abi.ts, so it keeps to plain defines, enums and structs.
//
// A run uses two regions of shared memory. Both start with the same plan:
//
//   plan:           pw_header, pw_layer[layer_count], pw_step[step_count], data
//   host region:    plan, pw_run, pw_record[step_count], output[output_capacity]
//   worker region:  plan, pw_orders, pw_progress, pw_slot[step_count], output[2 * PW_MAX_STREAM]
//
// The library and the server share the first; the server and the worker share the second, and the server
// trusts nothing in it. Through a launcher each side keeps its own copy of the second, and they exchange
// pw_frames over the worker's standard input and output.
#ifndef POLICYWITNESS_ABI_H
#define POLICYWITNESS_ABI_H

#include <stdint.h>

// A hash of the definitions below, written by `npm run generate`. Parts that differ in it refuse each other.
#define PW_FINGERPRINT 0x33c8f267
#define PW_MAGIC 0x50574954
#define PW_PREPARED 0x52454459

#define PW_MAX_STEPS 100000
#define PW_MAX_LAYERS 64
#define PW_MAX_ARGS 256
#define PW_MAX_ENV 1024
#define PW_MAX_MUTABLE 1024
#define PW_MAX_STREAM 65536
#define PW_MAX_OUTPUT 268435456
#define PW_MAX_PLAN 1073741824
#define PW_MAX_MESSAGE 1024
#define PW_MAX_NOISE 4096
// The part of the output that is kept for the message and the launcher's two streams.
#define PW_RUN_OUTPUT 70656
#define PW_READY_MS 1000
#define PW_CONNECT_MS 3000

// Descriptors of `--serve` (all three) and of `--worker` (the first two).
#define PW_FD_REGION 3
#define PW_FD_SOCKET 4
#define PW_FD_LEASH 5

enum pw_exit {
  PW_EXIT_DONE = 0,
  PW_EXIT_USAGE = 80,
  PW_EXIT_BAD_HEADER = 81,
  PW_EXIT_UNPREPARED = 82,
  PW_EXIT_BAD_COUNT = 83,
  PW_EXIT_BAD_SIZE = 84,
  PW_EXIT_NO_REGION = 85,
  PW_EXIT_POLICY = 86,
  PW_EXIT_HOST_GONE = 87,
};

// Single bytes on the socket between the addon and the server.
enum pw_message {
  PW_MESSAGE_START = 1,
  PW_MESSAGE_RELEASE = 2,
  PW_MESSAGE_STOP = 3,
  PW_MESSAGE_APPLIED = 4,
  PW_MESSAGE_FINISHED = 5,
};

enum pw_kind {
  PW_KIND_NONE,
  PW_KIND_READ,
  PW_KIND_WRITE,
  PW_KIND_ACCESS,
  PW_KIND_LIST,
  PW_KIND_CREATE,
  PW_KIND_MKDIR,
  PW_KIND_SYMLINK,
  PW_KIND_LINK,
  PW_KIND_RENAME,
  PW_KIND_UNLINK,
  PW_KIND_RMDIR,
  PW_KIND_TRUNCATE,
  PW_KIND_CHMOD,
  PW_KIND_EXEC,
  PW_KIND_SIGNAL,
  PW_KIND_SYSCALL,
  PW_KIND_CONNECT,
  PW_KIND_BIND,
  PW_KIND_CONNECT_UNIX,
  PW_KIND_SYSCTL,
  PW_KIND_MACH_LOOKUP,
  PW_KIND_CHOWN,
  PW_KIND_UTIMES,
  PW_KIND_SETXATTR,
  PW_KIND_MKNOD,
  PW_KIND_IOCTL,
  PW_KIND_ENV,
};

// How an attempt or a control ended.
enum pw_outcome {
  PW_OUTCOME_NOT_RUN,
  PW_OUTCOME_OK,
  PW_OUTCOME_FAILED,          // The probed call itself failed.
  PW_OUTCOME_KILLED,          // A filter killed the process in the probed call.
  PW_OUTCOME_HARNESS_FAILED,  // A call that only the harness needs failed.
  PW_OUTCOME_REFUSED,
  PW_OUTCOME_UNSUPPORTED,
};

// Why an attempt was not made.
enum pw_refusal {
  PW_REFUSAL_NONE,
  PW_REFUSAL_NOT_MUTABLE,
  PW_REFUSAL_DESTINATION,
  PW_REFUSAL_LEAVES_MUTABLE,
  PW_REFUSAL_SHARED_INODE,
  PW_REFUSAL_SPECIAL_FILE,
  PW_REFUSAL_UNRESOLVABLE,
  PW_REFUSAL_NOT_THE_HOSTS,
};

enum pw_type {
  PW_TYPE_UNKNOWN,
  PW_TYPE_ABSENT,
  PW_TYPE_FILE,
  PW_TYPE_DIRECTORY,
  PW_TYPE_SYMLINK,
  PW_TYPE_SOCKET,
  PW_TYPE_NULL_DEVICE,
  PW_TYPE_INERT_DEVICE,  // zero, full, random or urandom
  PW_TYPE_SPECIAL,       // a FIFO or any other device
  PW_TYPE_NAMESPACE,
};

enum pw_trait {
  PW_TRAIT_EMPTY = 1,
  PW_TRAIT_FILLED = 2,
  PW_TRAIT_IN_MEMORY = 4,
  PW_TRAIT_PROCFS = 8,
};

enum pw_mechanism {
  PW_MECHANISM_LANDLOCK,
  PW_MECHANISM_BPF,
  PW_MECHANISM_SEATBELT,
};

enum pw_rule_flag {
  PW_RULE_FLAG_NO_FOLLOW = 1,
  PW_RULE_FLAG_KEEP_OPEN = 2,  // A rule inside procfs lapses with its dentry.
};

enum pw_plan_flag {
  PW_PLAN_FLAG_RELEASED = 1,        // The predictions are closed already.
  PW_PLAN_FLAG_REPORT_APPLIED = 2,  // They need the live worker: tell the host, and stop its clock.
  PW_PLAN_FLAG_SET_UMASK = 4,
  PW_PLAN_FLAG_POLICY_SIGNALS = 8,  // A profile has a rule that sends a signal.
};

enum pw_phase {
  PW_PHASE_NONE,
  PW_PHASE_STARTED,
  PW_PHASE_READY,
  PW_PHASE_APPLIED,
  PW_PHASE_RELEASED,
  PW_PHASE_DONE,
};

enum pw_failure {
  PW_FAILURE_NONE,
  PW_FAILURE_LIBRARY,
  PW_FAILURE_COMPILE,
  PW_FAILURE_APPLY,
};

// How a run ended.
enum pw_end {
  PW_END_UNSEEN,  // The server has not taken the plan.
  PW_END_RUNNING,
  PW_END_DONE,
  PW_END_SPAWN_FAILED,
  PW_END_WORKER_GONE,
  PW_END_STOPPED,
  PW_END_GARBAGE,
  PW_END_SERVER_FAILED,
};

enum pw_note {
  PW_NOTE_CHANGED = 1,   // An earlier step changed the target.
  PW_NOTE_MOVED = 2,     // It even resolves to another path.
  PW_NOTE_APPEARED = 4,  // The host has the new entry.
  PW_NOTE_UNSTABLE = 8,  // The control met another object than the attempt was cleared for.
  PW_NOTE_TIMED_OUT = 16,
  PW_NOTE_STDOUT_CUT = 32,
  PW_NOTE_STDERR_CUT = 64,
  PW_NOTE_NEW_ENTRY = 128,  // Under a launcher: success means that the worker made the entry.
  PW_NOTE_RETYPED = 256,    // What is there now makes the attempt another operation than was predicted.
};

// Bytes of the plan, followed by a NUL that `length` leaves out. A list is NUL-terminated strings end to end.
struct pw_span {
  uint32_t offset;
  uint32_t length;
};

struct pw_header {
  uint32_t magic;
  uint32_t fingerprint;
  uint32_t prepared;
  uint32_t flags;
  uint32_t plan_size;  // A multiple of 64.
  uint32_t step_count;
  uint32_t layer_count;
  uint32_t outer_layer_count;  // Applied to the launcher; the worker applies the rest.
  uint32_t output_capacity;
  uint32_t umask;
  uint32_t pre_ready_hang_ms;
  uint32_t post_apply_hang_ms;
  uint32_t post_apply_kill_signal;
  uint32_t reserved;
  uint64_t cookie;  // Random, from the server. It marks frames, results and the harness's own system calls.
  struct pw_span mutable_roots;
  struct pw_span executable;  // A launcher, or a worker to spawn. Empty: the server forks one.
  struct pw_span launcher_argv;
  struct pw_span launcher_env;
  struct pw_span launcher_cwd;
  struct pw_span libsandbox;
};

struct pw_layer {
  uint32_t mechanism;
  uint32_t handled_fs;
  uint32_t handled_net;
  uint32_t scoped;
  struct pw_span body;    // pw_rule[] of paths, sock_filter[], or a profile's text
  struct pw_span extras;  // pw_rule[] of ports, or a list of param names and values
};

struct pw_rule {
  struct pw_span path;
  uint32_t access;
  uint16_t port;
  uint16_t flags;
};

struct pw_step {
  uint32_t kind;
  uint32_t number;        // a pid, a port, a system call, or the milliseconds that a program may take
  struct pw_span target;  // a path, an address or a name
  struct pw_span second;  // a path, a link's text, argv, six uint64_t, or a protocol
  struct pw_span env;
  struct pw_span cwd;
};

struct pw_object {
  uint64_t device;
  uint64_t inode;
  uint16_t type;
  uint16_t traits;
  uint16_t mode;
  uint16_t links;
};

// What the server found before it let a step go ahead.
struct pw_clearance {
  uint16_t go;
  uint16_t exclusive;  // Nothing has the name, not even a dangling link.
  uint32_t stand_in;   // Set afterwards: the new entry is not on the host, so the worker must remove it.
  struct pw_object target;
  struct pw_object parent;
  struct pw_object second;
  struct pw_object second_parent;
};

struct pw_result {
  uint64_t seal;  // cookie + the step's index
  uint16_t outcome;
  uint16_t refusal;
  int32_t error;
  uint32_t notes;
  int32_t child_pid;
  int32_t child_exit_code;
  int32_t signal;
  uint32_t stdout_length;
  uint32_t stderr_length;
  struct pw_object seen;
};

struct pw_slot {
  struct pw_result result;
  struct pw_clearance clearance;
};

// From the server to the worker.
struct pw_orders {
  uint32_t released;
  uint32_t first_step;
  uint32_t cleared;  // Steps below this have a clearance. step_count + 1: all of them are settled.
  uint32_t reserved[13];
};

// From the worker to the server.
struct pw_progress {
  uint32_t phase;
  uint32_t completed;
  uint32_t in_call;  // The step's index plus 1, during a probed call.
  uint32_t failure;
  int32_t error;
  uint32_t failed_layer;
  char message[PW_MAX_MESSAGE];
};

// Copies the `length` bytes that follow it to `offset` in the other side's region.
struct pw_frame {
  uint64_t mark;  // The cookie towards the worker, its complement from it.
  uint32_t offset;
  uint32_t length;
};

struct pw_record {
  struct pw_result attempt;
  struct pw_object host;  // The target outside the sandbox; for a new entry, after the attempt.
  uint32_t control;
  int32_t control_error;
  uint32_t output_offset;  // Of stdout, which stderr follows.
  uint32_t reserved;
};

struct pw_run {
  uint32_t end;
  int32_t error;
  int32_t pid;
  int32_t exit_code;  // -1 unless the process exited
  int32_t signal;
  uint32_t reaped;
  uint32_t killed;  // The server sent SIGKILL.
  uint32_t ready;
  uint32_t released;
  uint32_t phase;
  uint32_t failure;
  uint32_t failed_layer;
  uint32_t restarts;
  uint32_t settled;  // The records below this are complete.
  uint32_t entries_left;
  uint32_t processes_left;
  uint32_t output_used;
  uint32_t reserved;
  struct pw_span message;  // These three lie in the output, without a NUL.
  struct pw_span launcher_stdout;
  struct pw_span launcher_stderr;
};

#endif
