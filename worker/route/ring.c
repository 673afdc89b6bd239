// One io_uring operation at a time. The ring lasts until the process ends, which is soon.
#include "ring.h"

#include <errno.h>
#include <sys/mman.h>

#include "../platform.h"

// The oldest headers that we build with have no <linux/io_uring.h>.
#define CALL_SETUP 425
#define CALL_ENTER 426
#define ENTER_GETEVENTS 1
#define OFFSET_SUBMISSIONS 0
#define OFFSET_COMPLETIONS 0x8000000
#define OFFSET_ENTRIES 0x10000000

struct parameters {
  uint32_t submission_count, completion_count, unused[8];
  struct {
    uint32_t head, tail, mask, count, flags, dropped, array, unused[3];
  } submissions;
  struct {
    uint32_t head, tail, mask, count, overflow, entries, unused[4];
  } completions;
};

struct submission {
  uint8_t opcode, unused[3];
  int32_t fd;
  uint64_t off, addr;
  uint32_t len, flags;
  uint64_t rest[4];
};

struct completion {
  uint64_t user_data;
  int32_t value;
  uint32_t flags;
};

static char *map_part(int ring, size_t length, long offset) {
  char *part = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_SHARED, ring, offset);
  return part == MAP_FAILED ? NULL : part;
}

long submit_to_ring(uint32_t opcode, const uint64_t args[6], bool *broken) {
  struct parameters at = {0};
  int ring = (int)syscall(CALL_SETUP, 1L, &at, 0L, 0L, 0L, 0L);
  // 0 is no new descriptor, but a filter's "errno 0".
  if (ring <= 0) return ring < 0 ? -errno : -EPERM;
  char *submissions = map_part(ring, at.submissions.array + sizeof(uint32_t), OFFSET_SUBMISSIONS);
  char *completions = map_part(ring, at.completions.entries + sizeof(struct completion), OFFSET_COMPLETIONS);
  struct submission *entry = (void *)map_part(ring, sizeof *entry, OFFSET_ENTRIES);
  *broken = !submissions || !completions || !entry;
  if (*broken) return -ENOMEM;

  *entry = (struct submission){.opcode = (uint8_t)opcode,
                               .fd = (int32_t)args[0],
                               .addr = args[1],
                               .len = (uint32_t)args[2],
                               .off = args[3],
                               .flags = (uint32_t)args[4]};
  *(uint32_t *)(submissions + at.submissions.tail) = 1;
  long submitted = syscall(CALL_ENTER, (long)ring, 1L, 1L, (long)ENTER_GETEVENTS, 0L, harness_cookie);
  *broken = submitted != 1 || *(uint32_t *)(completions + at.completions.tail) != 1;
  if (*broken) return submitted < 0 ? -errno : -EIO;
  return ((struct completion *)(completions + at.completions.entries))->value;
}
