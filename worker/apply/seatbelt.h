// A rule may say (with send-signal ...). Such signals are held back, so that the call returns its own result
// and no verdict rests on a signal, which anyone could have sent.
#pragma once

void hold_signals(void);
// Clears the signals that are being held. Gives the number of one of them, or 0.
int take_held_signal(void);
