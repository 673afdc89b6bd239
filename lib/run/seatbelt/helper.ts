import type { ChildProcess } from 'node:child_process';
import { constants } from 'node:os';
import type { Readable } from 'node:stream';
import type { Subprocess } from '../../report/types.js';
import { onAbort } from '../../support/abort.js';
import { childProcess, streams } from '../../support/libraries.js';

const KILL_GRACE_MS = 2000;
const LONGEST_STDERR = 1024;

export interface HelperOptions {
  readonly input?: Iterable<string>;
  /** If it throws, the helper is killed. */
  readonly onOutput: (chunk: Buffer) => void;
  readonly timeoutMs: number;
  /** Kills the helper. */
  readonly signal: AbortSignal | undefined;
}

export interface HelperResult {
  /** Undefined if it could not be started. */
  readonly process: Subprocess | undefined;
  /** Why it could not be started or read, or what `onOutput` threw. */
  readonly error: Error | undefined;
  readonly timedOut: boolean;
  readonly stderr: string;
}

/** Runs a program with no shell and no environment. It never rejects, and settles once the program is gone. */
export async function runHelper(
  executable: string,
  args: readonly string[],
  { input = [], onOutput, timeoutMs, signal }: HelperOptions,
): Promise<HelperResult> {
  let child: ChildProcess & { stdout: Readable; stderr: Readable; stdin: NodeJS.WritableStream };
  try {
    child = await new Promise((resolve, reject) => {
      // In a group of its own, so that whatever it starts can be killed with it.
      const started = childProcess().spawn(executable, args, { env: {}, detached: true });
      started.on('error', reject).on('spawn', () => resolve(started));
    });
  } catch (error) {
    return { process: undefined, error: error as Error, timedOut: false, stderr: '' };
  }

  const pid = child.pid as number;
  let error: Error | undefined;
  let timedOut = false;
  let stderr = '';
  let timer: NodeJS.Timeout | undefined;
  let stopListening = (): void => {};
  await new Promise<void>((resolve) => {
    const kill = (): void => {
      try {
        process.kill(-pid, 'SIGKILL');
      } catch {
        // The group is empty already, or is another user's. The exit status tells which.
      }
      // A process that has left the group may hold the pipes for ever.
      child.stdout.destroy();
      child.stderr.destroy();
      clearTimeout(timer);
      timer = setTimeout(resolve, KILL_GRACE_MS);
    };
    const fail = (cause: Error): void => {
      error ??= cause;
      kill();
    };
    timer = setTimeout(() => {
      timedOut = true;
      kill();
    }, timeoutMs);
    child.on('close', () => resolve());
    child.stdout.on('error', fail).on('data', (chunk: Buffer) => {
      try {
        if (!error) onOutput(chunk);
      } catch (cause) {
        fail(cause as Error);
      }
    });
    child.stderr.on('error', fail).on('data', (chunk: Buffer) => {
      stderr = (stderr + chunk).slice(0, LONGEST_STDERR);
    });
    // A program that stops reading is judged by what it has written.
    streams()
      .Readable.from(input)
      .pipe(child.stdin.on('error', () => {}));
    stopListening = onAbort(signal, kill);
    if (signal?.aborted) kill();
  });
  clearTimeout(timer);
  stopListening();
  return { process: describeSubprocess(child), error, timedOut, stderr: stderr.trim() };
}

function describeSubprocess({ pid = 0, exitCode, signalCode }: ChildProcess): Subprocess {
  if (signalCode) return { pid, term_signal: constants.signals[signalCode], reaped: true };
  return exitCode === null ? { pid, reaped: false } : { pid, exit_code: exitCode, reaped: true };
}
