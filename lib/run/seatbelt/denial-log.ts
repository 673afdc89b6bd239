import type { SandboxLogCapture } from '../../report/types.js';
import { absolute } from '../../support/paths.js';
import type { Draft } from '../draft.js';
import { runHelper } from './helper.js';

const LOG = '/usr/bin/log';
const TIMEOUT_MS = 30_000;
const MOST_PIDS = 64;
const MOST_BYTES = 1 << 20;
/** Only the first `Sandbox:` of a line is the kernel's. A later one is part of somebody's file name. */
const DENIAL = /^(?:\d+ duplicate reports? for )?Sandbox: .*?\((\d+)\) deny\(\d+\) .*/;

/** Reads what the unified log has on a finished run. A failure here spoils nothing else. */
export async function captureDenials(
  draft: Draft,
  elapsedMs: number,
  signal: AbortSignal | undefined,
): Promise<SandboxLogCapture | undefined> {
  const worker = draft.processes.runner_subprocess?.pid;
  if (worker === undefined) return undefined;
  // The validator was asked about the first worker, which may not be the last.
  const first = draft.forecasts?.find(({ check }) => check.pid)?.check.pid;
  const programs = draft.observations?.flatMap(({ child }) => child?.pid || []) ?? [];
  const pids = new Set([worker, first ?? worker, ...programs]);

  // Nothing but numbers enters the predicate, so no name of the user's can be read as part of the query.
  const marks = pids.size > MOST_PIDS ? [') deny('] : Array.from(pids, (pid) => `(${pid}) deny(`);
  const predicate = marks.map((mark) => `eventMessage CONTAINS "${mark}"`).join(' OR ');
  const last = `${Math.ceil(elapsedMs / 1000) + 2}s`;
  const args = ['show', '--style', 'syslog', '--info', '--debug', '--last', last, '--predicate', predicate];

  const chunks: Buffer[] = [];
  let bytes = 0;
  const executable = absolute(draft.request?.specimen._test_overrides?.log_executable_path ?? LOG);
  const { process, error, timedOut, stderr } = await runHelper(executable, args, {
    timeoutMs: TIMEOUT_MS,
    signal,
    onOutput(chunk) {
      bytes += chunk.length;
      if (bytes > MOST_BYTES) throw new Error('the log was cut at 1 MiB');
      chunks.push(chunk);
    },
  });
  const lines = Buffer.concat(chunks)
    .toString()
    .split('\n')
    .flatMap((line) => {
      const match = DENIAL.exec(line.slice(line.search(/(\d+ duplicate reports? for )?Sandbox: /)));
      return match && pids.has(Number(match[1])) ? match[0] : [];
    });
  const cause = error?.message ?? (timedOut ? `no answer within ${TIMEOUT_MS} ms` : stderr || 'it failed');
  return { lines, error: process?.exit_code === 0 && !error ? null : `${executable}: ${cause}` };
}
