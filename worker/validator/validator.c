#include "validator.h"

#include <errno.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/types.h>

#include "json.h"
#include "policywitness.h"

// In libSystem, with no header. It must be declared variadic: on arm64 such arguments go on the stack.
int sandbox_check(pid_t pid, const char *operation, int type, ...);

// Without this, a query that is denied is logged just as a real denial is.
#define NO_REPORT 0x40000000
#define MAX_LINE 65534
#define MAX_FILTER_ID 255

enum field { STEP_ID, OPERATION, FILTER_TYPE, FILTER_VALUE, FIELD_COUNT };
static const char *const FIELDS[FIELD_COUNT] = {"step_id", "operation", "filter_type", "filter_value"};
// In the order of their numbers.
static const char *const FILTERS[] = {"NONE", "PATH", "GLOBAL_NAME", "LOCAL_NAME"};

// Gives -1 unless the text is a decimal number of at most `most`.
static int read_number(const char *text, int most) {
  if (!text[0] || text[strspn(text, "0123456789")]) return -1;
  long number = strtol(text, NULL, 10);
  return number <= most ? (int)number : -1;
}

static int filter_id(const char *type) {
  for (size_t id = 0; id < sizeof FILTERS / sizeof *FILTERS; id++) {
    if (strcmp(type, FILTERS[id]) == 0) return (int)id;
  }
  return strncmp(type, "RAW:", 4) == 0 ? read_number(type + 4, MAX_FILTER_ID) : -1;
}

static void begin_verdict(const char *step_id, const char *outcome, const char *error) {
  fputs("{\"kind\":\"sb_api_validator_verdict\",\"schema_version\":1", stdout);
  print_member(FIELDS[STEP_ID], step_id);
  print_member("outcome", outcome);
  print_member("error", error);
}

static void refuse(const char *step_id, const char *outcome, const char *error) {
  begin_verdict(step_id, outcome, error);
  puts("}");
}

static void ask(pid_t pid, const char *query[FIELD_COUNT], int id) {
  errno = 0;
  int result = id ? sandbox_check(pid, query[OPERATION], id | NO_REPORT, query[FILTER_VALUE])
                  : sandbox_check(pid, query[OPERATION], NO_REPORT);
  int error = errno;
  if (result == 0 || (result == 1 && !error)) {
    begin_verdict(query[STEP_ID], result ? "deny" : "allow", NULL);
  } else if (result == -1 && error == EINVAL) {
    begin_verdict(query[STEP_ID], "unsupported_operation", "sandbox_check does not take this operation");
  } else {
    begin_verdict(query[STEP_ID], "error", error ? strerror(error) : "sandbox_check gave an unknown result");
  }
  for (int field = OPERATION; field < FIELD_COUNT; field++) print_member(FIELDS[field], query[field]);
  printf(",\"filter_type_id\":%d,\"rc\":%d,\"errno\":%d}\n", id, result, error);
}

static void answer(pid_t pid, char *line) {
  const char *query[FIELD_COUNT] = {0};
  const char *fault = read_object(line, FIELDS, query, FIELD_COUNT);
  if (!fault && !(query[STEP_ID] && query[OPERATION] && query[FILTER_TYPE])) {
    fault = "step_id, operation and filter_type are required";
  }
  int id = fault ? -1 : filter_id(query[FILTER_TYPE]);
  if (fault) {
    refuse(query[STEP_ID], "parse_error", fault);
  } else if (id < 0) {
    refuse(query[STEP_ID], "bad_filter", "sandbox_check takes no filter of this type");
  } else if ((strcmp(query[FILTER_TYPE], FILTERS[0]) == 0) != !query[FILTER_VALUE]) {
    refuse(query[STEP_ID], "bad_filter", "NONE takes no filter_value, and every other type needs one");
  } else {
    ask(pid, query, id);
  }
}

// Reads a whole line, however long, and keeps what fits. Gives its length, or -1 at the end of the input.
static long read_line(char line[MAX_LINE + 1]) {
  long length = 0;
  int byte;
  for (; (byte = getchar()) != EOF && byte != '\n'; length++) {
    if (length < MAX_LINE) line[length] = (char)byte;
  }
  line[length < MAX_LINE ? length : MAX_LINE] = '\0';
  return byte == EOF && length == 0 ? -1 : length;
}

int validate(const char *pid_text) {
  static char line[MAX_LINE + 1];
  pid_t pid = read_number(pid_text, INT_MAX);
  if (pid <= 0) return PW_EXIT_USAGE;
  for (long length; (length = read_line(line)) >= 0;) {
    if ((long)strlen(line) != length) {
      refuse(NULL, "parse_error", length > MAX_LINE ? "the line is too long" : "the line holds a NUL byte");
    } else if (line[strspn(line, " \t\r")]) {
      answer(pid, line);
    }
    // If a later query crashes or hangs, this answer is out already.
    if (fflush(stdout) != 0) return PW_EXIT_HOST_GONE;
  }
  return ferror(stdin) ? PW_EXIT_HOST_GONE : PW_EXIT_DONE;
}
