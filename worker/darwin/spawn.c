// Starts a program. posix_spawn gives one errno for the fork, the set-up and the exec, and a profile may
// refuse any of them, so a refusal is traced to its step before it counts against the exec.
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <sys/wait.h>

#include "../platform.h"

static int add_descriptor(posix_spawn_file_actions_t *actions, const struct program *program, int target,
                          int *copy) {
  int source = program->descriptors[target];
  if (source < 0)
    return target <= STDERR_FILENO ? posix_spawn_file_actions_addinherit_np(actions, target) : 0;
  // Moving another descriptor into place would overwrite this one.
  if (source < PROGRAM_DESCRIPTORS && program->descriptors[source] >= 0) {
    source = *copy = fcntl(source, F_DUPFD, PROGRAM_DESCRIPTORS);
    if (source < 0) return errno;
  }
  return posix_spawn_file_actions_adddup2(actions, source, target);
}

// Gives 0 or an errno.
static int spawn(const struct program *program, const char *path, short flags, pid_t *pid) {
  posix_spawnattr_t attributes = {0};
  posix_spawn_file_actions_t actions = {0};
  int copies[PROGRAM_DESCRIPTORS] = {-1, -1, -1, -1, -1};
  sigset_t none;
  sigemptyset(&none);
  flags |= POSIX_SPAWN_CLOEXEC_DEFAULT | POSIX_SPAWN_SETSIGMASK;
  if (program->own_group) flags |= POSIX_SPAWN_SETPGROUP;
  if (program->suspended) flags |= POSIX_SPAWN_START_SUSPENDED;

  int error = posix_spawnattr_init(&attributes);
  if (!error) error = posix_spawnattr_setflags(&attributes, flags);
  if (!error) error = posix_spawnattr_setsigmask(&attributes, &none);
  if (!error) error = posix_spawn_file_actions_init(&actions);
  for (int i = 0; !error && i < PROGRAM_DESCRIPTORS; i++)
    error = add_descriptor(&actions, program, i, &copies[i]);
  if (!error && program->cwd[0]) error = posix_spawn_file_actions_addchdir_np(&actions, program->cwd);
  if (!error) error = posix_spawn(pid, path, &actions, &attributes, program->argv, program->envp);

  for (int i = 0; i < PROGRAM_DESCRIPTORS; i++) {
    if (copies[i] >= 0) close(copies[i]);
  }
  // Both take an object that was never set up.
  posix_spawn_file_actions_destroy(&actions);
  posix_spawnattr_destroy(&attributes);
  return error;
}

// Only the server asks for this. It has one thread, so its child may do anything before the exec.
static int spawn_after_hook(const struct program *program, pid_t *pid) {
  int report[2];
  if (make_pipe(report) != 0) return errno;
  *pid = fork();
  int error = *pid < 0 ? errno : 0;
  if (*pid == 0) {
    error = program->before_exec();
    if (!error) error = spawn(program, program->path, POSIX_SPAWN_SETEXEC, NULL);
    leave(write(report[1], &error, sizeof error) < 0 ? 126 : 127);
  }
  close(report[1]);
  if (*pid > 0 && read(report[0], &error, sizeof error) > 0) waitpid(*pid, NULL, 0);
  close(report[0]);
  return error;
}

static bool is_refusal(int error) { return error == EPERM || error == EACCES; }

static bool exec_is_refused(const struct program *program) {
  // No file has the empty name, so ENOENT means that everything before the exec went through.
  pid_t unused;
  if (spawn(program, "", 0, &unused) == ENOENT) return true;
  // This needs no fork, and cannot succeed: the kernel checks the file, then fails to read the arguments.
  char *const *volatile unreadable = (char *const *)sizeof(char *);
  execve(program->path, unreadable, program->envp);
  return is_refusal(errno);
}

enum pw_outcome start_program(const struct program *program, struct process *process) {
  pid_t pid = 0;
  int error = program->before_exec ? spawn_after_hook(program, &pid) : spawn(program, program->path, 0, &pid);
  *process = (struct process){.pid = error ? 0 : pid, .watch = -1, .error = error};
  if (!error) return PW_OUTCOME_OK;
  bool harness = error == EAGAIN || error == EMFILE || error == ENOMEM ||
                 (is_refusal(error) && !exec_is_refused(program));
  return harness ? PW_OUTCOME_HARNESS_FAILED : PW_OUTCOME_FAILED;
}
