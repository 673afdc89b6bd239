// The contract between the TypeScript library, the addon, the server and the worker.
// `npm run generate` turns it into lib/abi.ts, so it keeps to plain defines, enums, structs and one table.
//
// A session has one setup and any number of batches. It uses two regions of shared memory:
//
//   setup:          pw_setup, pw_layer[layer_count], data
//   batch:          pw_batch, pw_step[step_count], data
//   host region:    setup, and a pw_host_area at area_offset
//   worker region:  setup, and a pw_worker_area at area_offset
//
// The library and the server share the first; the server and the worker share the second, and the server
// trusts nothing in it. Over a stream each side keeps its own copy of the second, and they exchange
// pw_frames on the worker's standard input and output.
#ifndef POLICYWITNESS_ABI_H
#define POLICYWITNESS_ABI_H

#include <stdint.h>

// A hash of the definitions below, written by `npm run generate`. Parts that differ in it refuse each other.
#define PW_FINGERPRINT 0x4d22b890
#define PW_MAGIC 0x50574954

#define PW_MAX_STEPS 100000
#define PW_MAX_PLAN 1073741824
#define PW_MAX_LAYERS 64
#define PW_MAX_ARGS 256
#define PW_MAX_ENV 1024
#define PW_MAX_MUTABLE 1024
#define PW_MAX_STREAM 65536
#define PW_MAX_MESSAGE 1024
#define PW_MAX_NOISE 4096
#define PW_BATCH_STEPS 1024
// More than any kernel takes as a program's arguments and environment.
#define PW_BATCH_BYTES 8388608
// A path for each step of a batch, and then the message and the launcher's two streams.
#define PW_STEP_OUTPUT 4194304
#define PW_OUTPUT_BYTES 4456448
// An area starts at a multiple of this.
#define PW_AREA_ALIGNMENT 65536
#define PW_READY_MS 1000
#define PW_CONNECT_MS 3000

// Descriptors of `--serve` (all three) and of `--worker` (the first two).
#define PW_FD_REGION 3
#define PW_FD_SOCKET 4
// Nothing is sent on it. It closes when Node has no more use for the server, or dies.
#define PW_FD_PARENT 5

enum pw_exit {
  PW_EXIT_DONE = 0,
  PW_EXIT_USAGE = 80,
  PW_EXIT_BAD_HEADER = 81,
  PW_EXIT_BAD_COUNT = 83,
  PW_EXIT_BAD_SIZE = 84,
  PW_EXIT_NO_REGION = 85,
  PW_EXIT_POLICY = 86,
  PW_EXIT_HOST_GONE = 87,
};

// Single bytes on the socket between the addon and the server.
enum pw_message {
  PW_MESSAGE_OPEN = 1,
  PW_MESSAGE_BATCH = 2,
  PW_MESSAGE_STOP = 3,
  PW_MESSAGE_SETTLED = 4,   // The batch is done, and the session goes on.
  PW_MESSAGE_FINISHED = 5,  // The session is over, and cleaned up.
};

// The harm rule that a kind of probe must pass.
enum pw_guard {
  PW_GUARD_NONE,
  PW_GUARD_OPEN,    // No FIFO or device outside `mutable`.
  PW_GUARD_WRITE,   // The same, and no hard link is split by a copy-up.
  PW_GUARD_CREATE,  // WRITE where the name exists, and otherwise ADD.
  PW_GUARD_ADD,     // The new entry is recorded, so that it can be removed.
  PW_GUARD_LINK,    // The same, for a new name of an existing inode.
  PW_GUARD_REMOVE,  // Only beneath `mutable`, or what the session created.
  PW_GUARD_RENAME,  // The same, at both ends.
  PW_GUARD_MODIFY,  // The same, and the inode has no other name.
};

// How the server finds out what would happen without the policy.
enum pw_control {
  PW_CONTROL_NONE,
  PW_CONTROL_REPEAT,  // It makes the attempt, and removes any entry that this adds.
  PW_CONTROL_ASK,     // It asks, in the way that changes nothing.
  PW_CONTROL_UNLINK,
  PW_CONTROL_RMDIR,
  PW_CONTROL_RENAME,
};

enum pw_property {
  PW_PROPERTY_NONE = 0,
  PW_PROPERTY_PATH = 1,     // The target is a path.
  PW_PROPERTY_FOLLOWS = 2,  // It follows a link in the last component.
  PW_PROPERTY_CHANGES = 4,  // It may change files.
  PW_PROPERTY_SOCKET = 8,   // It takes a port or a place in a queue, so it overlaps with no other step.
  PW_PROPERTY_FORKS = 16,
};

// What each kind of probe does: its name, the worker's function, the function that asks the same without
// changing anything, its guard, its control and its properties. The last rows are questions of the library's
// own.
// clang-format off
#define PW_KINDS(ROW) \
  ROW(NONE,         attempt_unsupported,  attempt_unsupported,  NONE,   NONE,   NONE) \
  ROW(READ,         attempt_read,         attempt_read,         OPEN,   REPEAT, PATH | FOLLOWS) \
  ROW(WRITE,        attempt_write,        ask_write,            WRITE,  ASK,    PATH | FOLLOWS) \
  ROW(ACCESS,       attempt_access,       attempt_access,       NONE,   REPEAT, PATH | FOLLOWS) \
  ROW(LIST,         attempt_list,         attempt_list,         NONE,   REPEAT, PATH | FOLLOWS) \
  ROW(IOCTL,        attempt_ioctl,        attempt_ioctl,        OPEN,   REPEAT, PATH | FOLLOWS) \
  ROW(CREATE,       attempt_create,       ask_create,           CREATE, REPEAT, PATH | FOLLOWS | CHANGES) \
  ROW(MKDIR,        attempt_mkdir,        ask_addition,         ADD,    REPEAT, PATH | CHANGES) \
  ROW(SYMLINK,      attempt_symlink,      ask_addition,         ADD,    REPEAT, PATH | CHANGES) \
  ROW(MKNOD,        attempt_mknod,        ask_addition,         ADD,    REPEAT, PATH | CHANGES) \
  ROW(LINK,         attempt_link,         ask_link,             LINK,   REPEAT, PATH | CHANGES) \
  ROW(RENAME,       attempt_rename,       ask_rename,           RENAME, RENAME, PATH | CHANGES) \
  ROW(UNLINK,       attempt_unlink,       ask_unlink,           REMOVE, UNLINK, PATH | CHANGES) \
  ROW(RMDIR,        attempt_rmdir,        ask_rmdir,            REMOVE, RMDIR,  PATH | CHANGES) \
  ROW(TRUNCATE,     attempt_truncate,     ask_truncate,         MODIFY, ASK,    PATH | FOLLOWS | CHANGES) \
  ROW(CHMOD,        attempt_chmod,        ask_metadata,         MODIFY, REPEAT, PATH | FOLLOWS | CHANGES) \
  ROW(CHOWN,        attempt_chown,        ask_metadata,         MODIFY, REPEAT, PATH | FOLLOWS | CHANGES) \
  ROW(UTIMES,       attempt_utimes,       ask_metadata,         MODIFY, REPEAT, PATH | FOLLOWS | CHANGES) \
  ROW(SETXATTR,     attempt_setxattr,     ask_setxattr,         MODIFY, REPEAT, PATH | FOLLOWS | CHANGES) \
  ROW(EXEC,         attempt_exec,         ask_exec,             NONE,   REPEAT, PATH | FOLLOWS | CHANGES | FORKS) \
  ROW(SIGNAL,       attempt_signal,       attempt_signal,       NONE,   REPEAT, NONE) \
  ROW(SYSCALL,      attempt_syscall,      attempt_syscall,      NONE,   REPEAT, FORKS) \
  ROW(CONNECT,      attempt_connect,      attempt_connect,      NONE,   REPEAT, SOCKET) \
  ROW(BIND,         attempt_bind,         attempt_bind,         NONE,   REPEAT, SOCKET) \
  ROW(CONNECT_UNIX, attempt_connect_unix, attempt_connect_unix, NONE,   REPEAT, PATH | FOLLOWS | SOCKET) \
  ROW(SYSCTL,       attempt_sysctl,       attempt_sysctl,       OPEN,   REPEAT, PATH | FOLLOWS) \
  ROW(MACH_LOOKUP,  attempt_mach_lookup,  attempt_mach_lookup,  NONE,   REPEAT, NONE) \
  ROW(DESCRIBE,     ask_description,      ask_description,      NONE,   NONE,   NONE) \
  ROW(MOUNTS,       ask_mounts,           ask_mounts,           NONE,   NONE,   NONE) \
  ROW(CALLS,        ask_calls,            ask_calls,            NONE,   NONE,   NONE) \
  ROW(LOCATE,       ask_location,         ask_location,         NONE,   NONE,   PATH) \
  ROW(UNMOUNT,      ask_unmount,          ask_unmount,          NONE,   NONE,   PATH | FOLLOWS) \
  ROW(REMOUNT,      ask_remount,          ask_remount,          NONE,   NONE,   PATH | FOLLOWS)

#define PW_KIND_NAME(name, ...) PW_KIND_##name,
enum pw_kind { PW_KINDS(PW_KIND_NAME) };
// clang-format on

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
  PW_REFUSAL_SPLITS_LINK,
  PW_REFUSAL_TOO_MANY,
  PW_REFUSAL_LEADS_ELSEWHERE,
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
  PW_TRAIT_PROCFS = 4,
  PW_TRAIT_OVERLAY = 8,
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

enum pw_setup_flag {
  PW_SETUP_FLAG_OWN_FILES = 1,       // A path may lead elsewhere for the worker than it does on the host.
  PW_SETUP_FLAG_POLICY_SIGNALS = 2,  // A profile has a rule that sends a signal.
};

enum pw_batch_flag {
  PW_BATCH_FLAG_LAST = 1,  // The session ends with it.
  PW_BATCH_FLAG_SET_UMASK = 2,
};

enum pw_step_flag {
  PW_STEP_FLAG_ASK = 1,           // The worker asks, and changes nothing.
  PW_STEP_FLAG_NO_HOST_PATH = 2,  // The server has nothing to guard, and takes no control.
  PW_STEP_FLAG_UNDO = 4,          // The server could not reach a new entry, so the worker removes it at once.
  PW_STEP_FLAG_BY_SERVER = 8,     // The server makes the attempt, without the policy.
  PW_STEP_FLAG_UNFILTERED = 16,   // Its calls pass by the filters that the worker installed itself.
  PW_STEP_FLAG_WRITABLE = 32,     // The copy of the mount that it starts from is made writable.
  PW_STEP_FLAG_I386 = 64,         // A system call takes the 32-bit entry.
  PW_STEP_FLAG_PAST_FILTERS = 128,  // A question about modes, mounts and Landlock, whatever any filter says.
};

enum pw_phase {
  PW_PHASE_NONE,
  PW_PHASE_STARTED,
  PW_PHASE_READY,
  PW_PHASE_APPLIED,
  PW_PHASE_DONE,
};

enum pw_failure {
  PW_FAILURE_NONE,
  PW_FAILURE_LIBRARY,
  PW_FAILURE_COMPILE,
  PW_FAILURE_APPLY,
};

// How a session ended.
enum pw_end {
  PW_END_UNSEEN,  // The server has not taken the setup.
  PW_END_RUNNING,
  PW_END_DONE,
  PW_END_SPAWN_FAILED,
  PW_END_WORKER_GONE,
  PW_END_STOPPED,
  PW_END_GARBAGE,
  PW_END_SERVER_FAILED,
};

enum pw_note {
  PW_NOTE_APPEARED = 1,  // The attempt added an entry.
  PW_NOTE_LEFT = 2,      // The worker was to remove it, and could not.
  PW_NOTE_TIMED_OUT = 4,
  PW_NOTE_STDOUT_CUT = 8,
  PW_NOTE_STDERR_CUT = 16,
  PW_NOTE_UNSTABLE = 32,  // The control met another object than the attempt was cleared for.
};

// Bytes of the same setup or batch, followed by a NUL that `length` leaves out. A list is NUL-terminated
// strings end to end.
struct pw_span {
  uint32_t offset;
  uint32_t length;
};

struct pw_setup {
  uint32_t magic;
  uint32_t fingerprint;
  uint32_t size;
  uint32_t area_offset;
  uint32_t flags;
  uint32_t layer_count;
  uint32_t outer_layer_count;  // Applied to the launcher; the worker applies the rest.
  uint32_t launcher_umask;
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

struct pw_batch {
  uint32_t size;
  uint32_t step_count;
  uint32_t flags;
  uint32_t umask;
};

struct pw_step {
  uint16_t kind;
  uint16_t flags;
  // A new entry's mode, a pid, a port, a system call, the milliseconds that a program may take, or whether
  // `locate` follows a link.
  uint32_t number;
  struct pw_span target;  // a path, an address or a name
  struct pw_span second;  // a path, a link's text, argv, six uint64_t, or a protocol
  struct pw_span env;
  struct pw_span cwd;
  // The same two paths on the host, for the guard and the control. Empty where they are no different.
  struct pw_span host_target;
  struct pw_span host_second;
  uint64_t device;  // Not 0: the step changes this file system of the sandbox's own, and nothing else.
  // A question's relative path starts from this descriptor plus 1, or from that directory with the mounts on
  // top of it taken away.
  uint32_t start_descriptor;
  struct pw_span start_uncovered;
};

struct pw_object {
  uint64_t device;
  uint64_t inode;
  uint64_t changed_ns;
  uint64_t modified_ns;
  uint16_t type;
  uint16_t traits;
  uint16_t mode;
  uint16_t links;
};

// What the server found before it let a step go ahead.
struct pw_clearance {
  uint16_t go;
  uint16_t exclusive;  // Nothing has the name, not even a dangling link.
  uint32_t in_mutable;
  struct pw_object target;
  struct pw_object parent;
  struct pw_object second;
  struct pw_object second_parent;
};

struct pw_result {
  uint64_t seal;  // cookie + the step's number in the session
  uint16_t outcome;
  uint16_t refusal;
  int32_t error;
  uint32_t notes;
  int32_t child_pid;
  int32_t child_exit_code;
  int32_t signal;
  struct pw_span out;  // In the output, without a NUL: a program's two streams, or a question's answer.
  struct pw_span err;
  struct pw_object seen;
  struct pw_object parent;  // Only for a question.
};

// The answer to `describe` is this, and then a pw_descriptor for each. The environment is its second stream.
struct pw_process {
  int32_t pid;
  uint32_t uid;
  uint32_t gid;
  uint32_t no_new_privs;
  uint64_t capabilities;
};

struct pw_descriptor {
  int32_t number;
  uint32_t flags;  // As F_GETFL gives them.
  struct pw_object object;
};

struct pw_slot {
  struct pw_result result;
  struct pw_clearance clearance;
};

// From the server to the worker. Batches count from 1, and steps from 0 through the whole session.
struct pw_orders {
  uint32_t batch;
  uint32_t batch_start;  // The number of that batch's first step.
  uint32_t first_step;   // Where this worker starts.
  uint32_t cleared;      // Steps below this have a clearance.
  uint32_t reserved[12];
};

// From the worker to the server.
struct pw_progress {
  uint32_t phase;
  uint32_t batch;  // The last one that it has taken.
  uint32_t completed;
  uint32_t in_call;  // The step's number plus 1, during a probed call.
  uint32_t failure;
  int32_t error;
  uint32_t failed_layer;
  uint32_t reserved;
  char message[PW_MAX_MESSAGE];
};

struct pw_worker_area {
  struct pw_orders orders;
  struct pw_progress progress;
  struct pw_slot slots[PW_BATCH_STEPS];
  char output[PW_STEP_OUTPUT];
  char batch[PW_BATCH_BYTES];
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
};

struct pw_status {
  uint32_t end;
  int32_t error;
  int32_t pid;
  int32_t exit_code;  // -1 unless the process exited
  int32_t signal;
  uint32_t reaped;
  uint32_t killed;  // The server sent SIGKILL.
  uint32_t ready;
  uint32_t phase;
  uint32_t failure;
  uint32_t failed_layer;
  uint32_t restarts;
  uint32_t batch;         // The batch that the records belong to.
  uint32_t acknowledged;  // The last batch that a worker has taken.
  uint32_t settled;       // The records below this are complete.
  uint32_t entries_left;
  uint32_t processes_left;
  uint32_t output_used;
  struct pw_span message;  // These three lie in the output, without a NUL.
  struct pw_span launcher_stdout;
  struct pw_span launcher_stderr;
};

struct pw_host_area {
  struct pw_status status;
  struct pw_record records[PW_BATCH_STEPS];
  char output[PW_OUTPUT_BYTES];
  char batch[PW_BATCH_BYTES];
};

#endif
