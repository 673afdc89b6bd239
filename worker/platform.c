// The part of platform.h that both systems share.
#include "platform.h"

uint64_t harness_cookie;
uint64_t probe_cookie;

void sleep_ms(int64_t duration) {
  // A policy may refuse the sleep, so the clock decides when it is over.
  for (int64_t end = now_ms() + duration; duration > 0; duration = end - now_ms()) {
    wait_for(NULL, 0, (int)duration);
  }
}

void shut(int *descriptor) {
  if (*descriptor >= 0) OWN(close, *descriptor);
  *descriptor = -1;
}
