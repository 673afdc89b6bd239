import { probe } from '../../../lib/index.js';
import { sbpl } from './stand-in.js';

const FAULTS = {
  libsandbox_unavailable: () => ({ libsandbox_path: '/nonexistent/libsandbox.dylib' }),
  validator_spawn_failed: () => ({ validator_executable_path: '/nonexistent/validator' }),
  validator_no_reply: ({ script }) => ({
    validator_executable_path: script('exec sleep 600'),
    validator_io_timeout_ms: 50,
  }),
  validator_decode_failure: ({ script }) => ({
    validator_executable_path: script('echo nonsense; exec sleep 600'),
  }),
  validator_unavailable: ({ script }) => ({ validator_executable_path: script('cat >/dev/null') }),
};

/** The outcomes that only the Seatbelt path has. */
export const MACOS_OUTCOMES = Object.keys(FAULTS);

/** The report of a real run that ends in one of them. `standIn` comes from `buildStandIn()`. */
export function causeOutcome(standIn, outcome) {
  return standIn.witness({
    specimen_id: outcome,
    policy: sbpl(),
    probe_plan: [probe.read('/dev/null', { expect: 'allow' })],
    _test_overrides: FAULTS[outcome](standIn),
  });
}
