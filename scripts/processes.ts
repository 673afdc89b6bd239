// Reads the process table, for the tests and the soak.
import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

export interface Process {
  readonly pid: number;
  readonly parent: number;
  readonly zombie: boolean;
  readonly command: string;
  /** Clock ticks of CPU time. */
  readonly ticks: number;
  readonly residentPages: number;
}

export function inspect(pid: number): Process | undefined {
  try {
    const fields = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ').at(-1)?.split(' ') ?? [];
    const zombie = fields[0] === 'Z';
    return {
      pid,
      parent: Number(fields[1]),
      zombie,
      command: readFileSync(`/proc/${pid}/cmdline`, 'utf8'),
      ticks: Number(fields[11]) + Number(fields[12]),
      residentPages: Number(fields[21]),
    };
  } catch {
    return undefined;
  }
}

export const countDescriptors = (pid: number): number => readdirSync(`/proc/${pid}/fd`).length;

export const everyProcess = (): Process[] =>
  readdirSync('/proc').flatMap((name) => inspect(Number(name)) ?? []);

/** Parents come before their children. */
export function listDescendants(pid: number, all = everyProcess()): Process[] {
  return all
    .filter(({ parent }) => parent === pid)
    .flatMap((child) => [child, ...listDescendants(child.pid, all)]);
}

/** The supervisors, servers and workers of a Node process. */
export const listServers = (pid = process.pid): Process[] =>
  listDescendants(pid).filter(({ command, zombie }) => zombie || command.includes('policywitness-worker'));

export async function eventually(holds: () => boolean, what: string): Promise<void> {
  for (const end = Date.now() + 20_000; !holds(); await sleep(5)) {
    if (Date.now() > end) throw new Error(`never happened: ${what}`);
  }
}
