// Looks at a sandbox from outside, through /proc, and asks its worker for the rest.
import { readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { type MountTable, parseMountTable } from '../policy/command/mount-table.js';
import type { Kernel } from '../policy/policy.js';
import { attemptRead } from '../routes/launcher/host.js';
import type { SandboxView } from '../routes/sandbox.js';
import { decodePath } from '../support/path-bytes.js';
import type { Deadline } from './deadline.js';
import type { Connection } from './worker/connection.js';
import { askAboutWorker, askForMountinfo, type SelfReport } from './worker/self-report.js';

const NAMESPACES = ['cgroup', 'ipc', 'mnt', 'net', 'pid', 'time', 'user', 'uts'];

export type FullView = SandboxView & SelfReport;

/** Reads the view of one session, again for each batch. */
export class ViewReader {
  readonly #connection: Connection;
  readonly #kernel: Kernel;
  readonly #commandLine: readonly string[] | undefined;
  #view: FullView | undefined;
  #restarts = 0;
  #mountinfo = '';

  /** `commandLine` is that of a launcher's worker, which no other process has. */
  constructor(connection: Connection, kernel: Kernel, commandLine?: readonly string[]) {
    this.#connection = connection;
    this.#kernel = kernel;
    this.#commandLine = commandLine;
  }

  get latest(): FullView | undefined {
    return this.#view;
  }

  /** Undefined if the worker does not answer. */
  async read(deadline: Deadline): Promise<FullView | undefined> {
    if (this.#connection.ending) return this.#view;
    const restarts = this.#connection.results.number('restarts');
    if (!this.#view || restarts !== this.#restarts) {
      this.#restarts = restarts;
      this.#mountinfo = '';
      this.#view = await this.#readProcess(deadline);
    }
    if (this.#view && this.#kernel.platform === 'linux') {
      const mounts = await this.#readMounts(this.#view, deadline);
      if (mounts !== this.#view.mounts) this.#view = { ...this.#view, mounts };
    }
    return this.#view;
  }

  async #readProcess(deadline: Deadline): Promise<FullView | undefined> {
    const connection = this.#connection;
    const self = await askAboutWorker(connection, deadline);
    if (!self) return undefined;
    const started = connection.results.number('pid');
    const hostPid = this.#commandLine ? findProcess(this.#commandLine, started, self.pid) : started;
    const privateNamespaces = await this.#findPrivateNamespaces(hostPid, deadline);
    const givenEnv = connection.setup.launch?.env ?? new Map();
    return { ...self, hostPid, privateNamespaces, givenEnv, mounts: undefined };
  }

  async #findPrivateNamespaces(hostPid: number | undefined, deadline: Deadline): Promise<string[]> {
    if (!this.#commandLine || this.#kernel.platform !== 'linux') return [];
    let inodes = NAMESPACES.map((name) => readInode(`/proc/${hostPid}/ns/${name}`));
    // Another user's process does not show them to us.
    if (inodes.every((inode) => inode === undefined)) {
      const questions = NAMESPACES.map(
        (name) => ({ kind: 'locate', path: `/proc/self/ns/${name}`, follow: true }) as const,
      );
      const answers = await this.#connection.ask(questions, this.#kernel, deadline);
      inodes = answers.map(({ outcome, object }) =>
        outcome === 'allowed' ? Number(object.inode) : undefined,
      );
    }
    return NAMESPACES.filter(
      (name, index) => inodes[index] !== undefined && inodes[index] !== readInode(`/proc/self/ns/${name}`),
    );
  }

  async #readMounts({ hostPid, mounts }: FullView, deadline: Deadline): Promise<MountTable | undefined> {
    const host = readText('/proc/self/mountinfo');
    const inside =
      readText(`/proc/${hostPid}/mountinfo`) ?? (await askForMountinfo(this.#connection, deadline));
    if (host === undefined || inside === undefined) return undefined;
    const both = `${inside}\0${host}`;
    if (both === this.#mountinfo && mounts) return mounts;
    this.#mountinfo = both;
    return parseMountTable(inside, host) ?? parseMountTable(inside, host, readRoot(hostPid));
  }
}

/** A launcher's worker may have no ancestor of ours, but its number is usually a little above the launcher's. */
function findProcess(commandLine: readonly string[], launcher: number, ownPid: number): number | undefined {
  const wanted = `${commandLine.join('\0')}\0`;
  const isWorker = (pid: number): boolean => readText(`/proc/${pid}/cmdline`) === wanted;
  // Without a pid namespace it knows its number; with one, a first process mostly comes between.
  const likely = [ownPid, launcher + 2, launcher + 1].filter((pid) => pid >= launcher).find(isWorker);
  if (likely !== undefined) return likely;
  const pids = (attemptRead(() => readdirSync('/proc')) ?? []).map(Number).filter(Number.isInteger);
  return [...pids.filter((pid) => pid >= launcher), ...pids.filter((pid) => pid < launcher)].find(isWorker);
}

function readText(path: string): string | undefined {
  return attemptRead(() => decodePath(readFileSync(path)));
}

function readInode(path: string): number | undefined {
  return attemptRead(() => statSync(path, { throwIfNoEntry: false })?.ino);
}

function readRoot(pid: number | undefined): string | undefined {
  return attemptRead(() => decodePath(readlinkSync(`/proc/${pid}/root`, 'buffer')));
}
