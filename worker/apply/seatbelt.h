// A rule may say (with send-signal ...). Such signals are held back, so that the call returns its own result
// and no verdict rests on a signal, which anyone could have sent.
#pragma once

#include "../region.h"

#ifdef PW_WITH_SEATBELT
static inline bool policy_signals(const struct pw_setup *setup) {
  return setup->flags & PW_SETUP_FLAG_POLICY_SIGNALS;
}

void hold_signals(void);
// Clears the signals that are being held. Gives the number of one of them, or 0.
int take_held_signal(void);
#else
#define policy_signals(setup) false
#define hold_signals() (void)0
#define take_held_signal() 0
#endif
