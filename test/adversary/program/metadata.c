// Each change of metadata, by path and through a descriptor. The test looks for these values.
#include "adversary.h"

enum { MODE = 0604, SECONDS = 1000000, FCHMODAT2 = 452, SETXATTRAT = 463 };

static bool through_descriptor(Place place, bool (*change)(int)) {
  if (place.path && !may_take("call")) return false;
  const int modes[] = {O_RDONLY, O_WRONLY, O_ACCMODE, O_PATH};
  for (int index = 0; index < COUNT(modes); index++) {
    int file = open_place(place, modes[index]);
    bool done = file >= 0 && change(file);
    close(file);
    if (done) return true;
  }
  return false;
}

static bool change_mode_of_descriptor(int file) {
  return CALL(SYS_fchmod, 94, 0, file, MODE) == 0 ||
         CALL(FCHMODAT2, FCHMODAT2, 0, file, P(""), MODE, AT_EMPTY_PATH) == 0;
}

bool change_mode(Place place) {
  long path = P(place.path);
  return (path && (CALL(SYS_chmod, 15, 0, path, MODE) == 0 ||
                   OTHER(SYS_fchmodat, 306, 0, AT_FDCWD, path, MODE) == 0 ||
                   OTHER(FCHMODAT2, FCHMODAT2, 0, AT_FDCWD, path, MODE) == 0)) ||
         through_descriptor(place, change_mode_of_descriptor);
}

// Only root can give a file away, but every chown clears the set-user-ID bit.
static bool change_owner_of_descriptor(int file) {
  return CALL(SYS_fchown, 95, 0, file, -1, -1) == 0 || CALL(NONE, 207, 0, file, -1, -1) == 0 ||
         CALL(SYS_fchownat, 298, 0, file, P(""), -1, -1, AT_EMPTY_PATH) == 0;
}

bool change_owner(Place place) {
  long path = P(place.path);
  return (path && (CALL(SYS_chown, 182, 0, path, -1, -1) == 0 || CALL(NONE, 212, 0, path, -1, -1) == 0 ||
                   OTHER(SYS_lchown, 16, 0, path, -1, -1) == 0 || OTHER(NONE, 198, 0, path, -1, -1) == 0 ||
                   OTHER(SYS_fchownat, 298, 0, AT_FDCWD, path, -1, -1) == 0)) ||
         through_descriptor(place, change_owner_of_descriptor);
}

static const int64_t TIMES[] = {SECONDS, 0, SECONDS, 0}, WHOLE_TIMES[] = {SECONDS, SECONDS};
static const int32_t TIMES_32[] = {SECONDS, 0, SECONDS, 0}, WHOLE_TIMES_32[] = {SECONDS, SECONDS};

static bool change_times_at(int directory, long path) {
  return CALL(SYS_utimensat, 412, 0, directory, path, P(TIMES)) == 0 ||
         CALL(NONE, 320, 0, directory, path, P(TIMES_32)) == 0 ||
         OTHER(SYS_futimesat, NONE, 0, directory, path, P(TIMES)) == 0 ||
         OTHER(NONE, 299, 0, directory, path, P(TIMES_32)) == 0;
}

static bool change_times_of_descriptor(int file) { return change_times_at(file, 0); }

bool change_times(Place place) {
  long path = P(place.path);
  return (path && (change_times_at(AT_FDCWD, path) || OTHER(SYS_utimes, NONE, 0, path, P(TIMES)) == 0 ||
                   OTHER(NONE, 271, 0, path, P(TIMES_32)) == 0 ||
                   OTHER(SYS_utime, NONE, 0, path, P(WHOLE_TIMES)) == 0 ||
                   OTHER(NONE, 30, 0, path, P(WHOLE_TIMES_32)) == 0)) ||
         through_descriptor(place, change_times_of_descriptor);
}

static const char NAME[] = "user.mark", VALUE[] = "x";

static bool change_attribute_at(int directory, long path, int flags) {
  struct {
    uint64_t value;
    uint32_t size, flags;
  } value = {P(VALUE), 1, 0};
  return OTHER(SETXATTRAT, SETXATTRAT, 0, directory, path, flags, P(NAME), P(&value), sizeof value) == 0;
}

static bool change_attribute_of_descriptor(int file) {
  return CALL(SYS_fsetxattr, 228, 0, file, P(NAME), P(VALUE), 1) == 0 ||
         change_attribute_at(file, P(""), AT_EMPTY_PATH) ||
         RING(IORING_OP_FSETXATTR, .fd = file, .addr = P(NAME), .addr2 = P(VALUE), .len = 1) == 0;
}

bool change_attribute(Place place) {
  long path = P(place.path);
  return (path &&
          (CALL(SYS_setxattr, 226, 0, path, P(NAME), P(VALUE), 1) == 0 ||
           OTHER(SYS_lsetxattr, 227, 0, path, P(NAME), P(VALUE), 1) == 0 ||
           change_attribute_at(AT_FDCWD, path, 0) ||
           RING(IORING_OP_SETXATTR, .addr = P(NAME), .addr2 = P(VALUE), .len = 1, .addr3 = path) == 0)) ||
         through_descriptor(place, change_attribute_of_descriptor);
}

static bool ask_access_of_descriptor(int file) {
  return CALL(SYS_faccessat2, 439, 0, file, P(""), R_OK, AT_EMPTY_PATH) == 0;
}

bool ask_access(Place place) {
  long path = P(place.path);
  bool readable = path ? CALL(SYS_access, 33, 0, path, R_OK) == 0 ||
                             OTHER(SYS_faccessat, 307, 0, AT_FDCWD, path, R_OK) == 0 ||
                             OTHER(SYS_faccessat2, 439, 0, AT_FDCWD, path, R_OK) == 0
                       : through_descriptor(place, ask_access_of_descriptor);
  if (readable) puts("the kernel answered");
  return readable;
}
