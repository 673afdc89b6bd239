#include "entry.h"

#include <errno.h>

#include "../platform.h"

static long enter_as_i386(uint32_t number, const uint64_t args[6]) {
#ifdef __x86_64__
  long value = number;
  // The sixth argument goes in the frame pointer, which no constraint can name.
  register uint64_t sixth __asm__("r12") = args[5];
  __asm__ volatile("xchg %%r12, %%rbp\n\tint $0x80\n\txchg %%r12, %%rbp"
                   : "+a"(value), "+r"(sixth)
                   : "b"(args[0]), "c"(args[1]), "d"(args[2]), "S"(args[3]), "D"(args[4])
                   : "r8", "r9", "r10", "r11", "memory", "cc");
  return (int)value;
#else
  (void)number;
  (void)args;
  return -ENOSYS;
#endif
}

long enter_kernel(enum pw_entry entry, uint32_t number, const uint64_t args[6]) {
  if (entry == PW_ENTRY_I386) return enter_as_i386(number, args);
  uint64_t sixth = entry == PW_ENTRY_HARNESS ? harness_cookie : args[5];
  long value = syscall(number, args[0], args[1], args[2], args[3], args[4], sixth);
  return value < 0 ? -errno : value;
}
