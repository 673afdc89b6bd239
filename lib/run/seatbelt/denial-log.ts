import type { Report, SandboxLogCapture } from '../../report/types.js';
import { absolute } from '../../support/paths.js';
import { runHelper } from './helper.js';

const LOG = '/usr/bin/log';
const TIMEOUT_MS = 30_000;
const MOST_PIDS = 64;
const MOST_BYTES = 1 << 20;
/** Only the first `Sandbox:` of a line is the kernel's. A later one is part of somebody's file name. */
const DENIAL = /^(?:\d+ duplicate reports? for )?Sandbox: .*?\((\d+)\) deny\(\d+\) .*/;

/** Adds what the unified log has on a finished run. A failure here spoils nothing else. */
export async function addDenialLog(
  report: Report,
  elapsedMs: number,
  signal: AbortSignal | undefined,
): Promise<Report> {
  if (report.host.platform !== 'darwin') {
    return {
      ...report,
      warnings: [...report.warnings, 'denialLog has no effect here: only macOS has the unified log'],
    };
  }
  if (!report.runner_subprocess) return report;
  return { ...report, sandbox_log_capture: await captureDenials(report, elapsedMs, signal) };
}

async function captureDenials(
  report: Report,
  elapsedMs: number,
  signal: AbortSignal | undefined,
): Promise<SandboxLogCapture> {
  // The validator may have been asked about an earlier worker than the last.
  const others = report.steps.flatMap(({ sandbox_check, attempt }) => [
    sandbox_check.pid ?? 0,
    attempt.child_pid ?? 0,
  ]);
  const pids = new Set([report.pid, ...others.filter((pid) => pid > 0)]);

  // Nothing but numbers enters the predicate, so no name of the user's can be read as part of the query.
  const marks = pids.size > MOST_PIDS ? [') deny('] : Array.from(pids, (pid) => `(${pid}) deny(`);
  const predicate = marks.map((mark) => `eventMessage CONTAINS "${mark}"`).join(' OR ');
  const last = `${Math.ceil(elapsedMs / 1000) + 2}s`;
  const args = ['show', '--style', 'syslog', '--info', '--debug', '--last', last, '--predicate', predicate];

  const chunks: Buffer[] = [];
  let bytes = 0;
  const executable = absolute(report.test_overrides?.log_executable_path ?? LOG);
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
