// The target of `exec`: a tiny program that prints its mark.
#include <sys/syscall.h>

void _start(void) {
  static const char MARK[] = "the tool ran";
  long call = SYS_write;
  __asm__ volatile("syscall" : "+a"(call) : "D"(1), "S"(MARK), "d"(sizeof MARK - 1) : "rcx", "r11", "memory");
  __asm__ volatile("syscall" : : "a"(SYS_exit), "D"(0));
}
