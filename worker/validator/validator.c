// Asks sandbox_check about a process. A question on standard input is three strings, each ended by a NUL: the
// operation, the filter's number and its value. Each answer is a line: the question's position, the result
// and errno.
#include "validator.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include "policywitness.h"

// In libSystem, with no header. It must be declared variadic: on arm64 such arguments go on the stack.
int sandbox_check(pid_t pid, const char *operation, int type, ...);

// Without this, a query that is denied is logged just as a real denial is.
#define NO_REPORT 0x40000000
#define MAX_FILTER 255

enum field { OPERATION, FILTER, VALUE, FIELD_COUNT };

// Gives -1 unless the text is a decimal number of at most `most`.
static int read_number(const char *text, int most) {
  if (!text[0] || text[strspn(text, "0123456789")]) return -1;
  long number = strtol(text, NULL, 10);
  return number <= most ? (int)number : -1;
}

// Gives how many whole fields there were before the end of the input, or -1 if it ends inside one.
static int read_question(char *fields[FIELD_COUNT]) {
  static size_t capacities[FIELD_COUNT];
  for (int i = 0; i < FIELD_COUNT; i++) {
    ssize_t length = getdelim(&fields[i], &capacities[i], '\0', stdin);
    if (length < 0) return i;
    if (fields[i][length - 1] != '\0') return -1;
  }
  return FIELD_COUNT;
}

int validate(const char *pid_text) {
  static char *fields[FIELD_COUNT];
  pid_t pid = read_number(pid_text, INT_MAX);
  if (pid <= 0) return PW_EXIT_USAGE;
  for (unsigned position = 0;; position++) {
    int count = read_question(fields);
    if (count == 0) return ferror(stdin) ? PW_EXIT_HOST_GONE : PW_EXIT_DONE;
    int filter = count == FIELD_COUNT ? read_number(fields[FILTER], MAX_FILTER) : -1;
    if (filter < 0) return PW_EXIT_USAGE;
    errno = 0;
    int result = filter ? sandbox_check(pid, fields[OPERATION], filter | NO_REPORT, fields[VALUE])
                        : sandbox_check(pid, fields[OPERATION], NO_REPORT);
    int error = errno;
    printf("%u %d %d\n", position, result, error);
    // If a later question crashes or hangs, this answer is out already.
    if (fflush(stdout) != 0) return PW_EXIT_HOST_GONE;
  }
}
