// The `--batch <pid>` role: asks sandbox_check about another process.
#pragma once

// Answers standard input until it ends. Gives an exit code.
int validate(const char *pid);
