// How `fuzz` and `diff` ask the kernel without touching an entry of the user's.
export { type Confirmation, confirm } from './confirm.js';
export { isKernelTree, isWellFormed, LOOPBACK, OWN_SOCKET } from './harm.js';
export { FailedRun, Prober, type StepOptions } from './prober.js';
export { readOutcome, single, type Trial, toStep } from './trial.js';
export { areAlike, isLiveTwin, ruleKey, TWIN } from './twins.js';
