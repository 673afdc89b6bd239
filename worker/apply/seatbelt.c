// Compiles and applies a profile with libsandbox, which has no header. It is loaded at run time, so that a
// system without it gives an outcome instead of a worker that cannot start.
#include "seatbelt.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "apply.h"

#define SYSTEM_LIBRARY "/usr/lib/libsandbox.dylib"

static struct {
  void *(*create_params)(void);
  int (*set_param)(void *params, const char *name, const char *value);
  void (*free_params)(void *params);
  void *(*compile_string)(const char *source, void *params, char **error);
  int (*apply)(void *profile);
} sandbox;

#define BIND(library, name) (sandbox.name = (__typeof__(sandbox.name))dlsym(library, "sandbox_" #name))

static bool load(const char *path, char message[PW_MAX_MESSAGE]) {
  void *library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
  if (library && BIND(library, create_params) && BIND(library, set_param) && BIND(library, free_params) &&
      BIND(library, compile_string) && BIND(library, apply)) {
    return true;
  }
  const char *cause = dlerror();
  snprintf(message, PW_MAX_MESSAGE, "could not load libsandbox: %s", cause ? cause : path);
  return false;
}

static bool set_params(void *params, const char *list, size_t length, char message[PW_MAX_MESSAGE]) {
  for (const char *name = list, *end = list + length; name < end;) {
    const char *value = name + strlen(name) + 1;
    if (value >= end || sandbox.set_param(params, name, value) != 0) {
      snprintf(message, PW_MAX_MESSAGE, "libsandbox refused the param %s", name);
      return false;
    }
    name = value + strlen(value) + 1;
  }
  return true;
}

static void *compile(const char *source, void *params, char message[PW_MAX_MESSAGE]) {
  char *error = NULL;
  void *profile = sandbox.compile_string(source, params, &error);
  if (!profile) snprintf(message, PW_MAX_MESSAGE, "%s", error ? error : "libsandbox gave no reason");
  free(error);
  return profile;
}

static enum pw_failure prepare(const struct pw_setup *setup, const struct pw_layer *layer,
                               struct prepared *prepared, char message[PW_MAX_MESSAGE]) {
  struct pw_span library = setup->libsandbox;
  if (!load(library.length ? get_text(setup, library) : SYSTEM_LIBRARY, message)) {
    errno = ENOSYS;
    return PW_FAILURE_LIBRARY;
  }
  void *params = sandbox.create_params();
  if (!params) {
    errno = ENOMEM;
    return PW_FAILURE_APPLY;
  }
  bool set = set_params(params, get_text(setup, layer->extras), layer->extras.length, message);
  prepared->memory = set ? compile(get_text(setup, layer->body), params, message) : NULL;
  sandbox.free_params(params);
  errno = EINVAL;
  return prepared->memory ? PW_FAILURE_NONE : PW_FAILURE_COMPILE;
}

// The profile is never freed: that could take a system call, which it may forbid.
static enum pw_failure apply(const struct pw_layer *layer, const struct prepared *prepared) {
  (void)layer;
  errno = 0;
  int result = sandbox.apply(prepared->memory);
  if (result == 0) return PW_FAILURE_NONE;
  if (!errno) errno = result > 0 ? result : EINVAL;
  return PW_FAILURE_APPLY;
}

const struct mechanism seatbelt_mechanism = {prepare, apply};

// A handler would not do: returning from one is a system call, which the profile may forbid.
void hold_signals(void) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, NULL);
}

int take_held_signal(void) {
  sigset_t held;
  int taken = 0;
  if (sigpending(&held) != 0) return 0;
  for (int signal = 1; signal < NSIG; signal++) {
    if (sigismember(&held, signal) != 1) continue;
    // Ignoring a signal discards it. Unlike sigwait, that cannot block.
    struct sigaction before;
    bool cleared = sigaction(signal, &(struct sigaction){.sa_handler = SIG_IGN}, &before) == 0;
    if (cleared) sigaction(signal, &before, NULL);
    if (cleared && signal != SIGCHLD) taken = signal;
  }
  return taken;
}
