// seccomp filters, which the library has compiled.
#include "bpf.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

#include "../platform.h"
#include "apply.h"

void write_pass(struct sock_filter program[PASS_LENGTH]) {
  uint32_t low_word = offsetof(struct seccomp_data, args[5]);
  struct sock_filter pass[PASS_LENGTH] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, low_word),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)harness_cookie, 0, 3),
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, low_word + 4),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, (uint32_t)(harness_cookie >> 32), 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  memcpy(program, pass, sizeof pass);
}

int install_filter(struct sock_filter *program, unsigned length, unsigned flags) {
  if (OWN(prctl, PR_SET_NO_NEW_PRIVS, 1) != 0) return -1;
  struct sock_fprog filter = {(unsigned short)length, program};
  return (int)OWN(seccomp, SECCOMP_SET_MODE_FILTER, flags, &filter);
}

static unsigned count_instructions(const struct pw_layer *layer) {
  return PASS_LENGTH + layer->body.length / sizeof(struct sock_filter);
}

static enum pw_failure prepare(const struct pw_setup *setup, const struct pw_layer *layer,
                               struct prepared *prepared, char message[PW_MAX_MESSAGE]) {
  if (count_instructions(layer) > BPF_MAXINSNS) {
    strcpy(message, "the filter has more than the kernel's 4096 instructions");
    errno = E2BIG;
    return PW_FAILURE_APPLY;
  }
  struct sock_filter *program = prepared->memory = calloc(count_instructions(layer) + 1, sizeof *program);
  if (!program) return PW_FAILURE_APPLY;
  write_pass(program);
  memcpy(program + PASS_LENGTH, get_text(setup, layer->body), layer->body.length);
  return PW_FAILURE_NONE;
}

static enum pw_failure apply(const struct pw_layer *layer, const struct prepared *prepared) {
  return install_filter(prepared->memory, count_instructions(layer), 0) == 0 ? PW_FAILURE_NONE
                                                                             : PW_FAILURE_APPLY;
}

const struct mechanism bpf_mechanism = {prepare, apply};
