#pragma once

#include <linux/filter.h>
#include <linux/seccomp.h>

#define PASS_LENGTH 5

// Writes instructions that allow the harness's own calls, and fall through for all others.
void write_pass(struct sock_filter program[PASS_LENGTH]);
// Gives what seccomp(2) gives.
int install_filter(struct sock_filter *program, unsigned length, unsigned flags);
