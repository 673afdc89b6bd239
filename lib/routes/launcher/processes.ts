// The processes that a sandbox can look into through /proc.
import { readdirSync, readFileSync, readlinkSync, statSync } from 'node:fs';
import { type MountTable, parseMountTable } from '../../policy/command/mount-table.js';
import { decodePath } from '../../support/path-bytes.js';
import { isBeneathAny } from '../../support/paths.js';
import { askOne, together } from '../asking.js';
import type { Asking } from '../route.js';
import type { Answer, KernelObject, SandboxView } from '../sandbox.js';
import { hasOrdinaryCwd, type OpenDirectory } from './handles.js';
import { attemptRead, isSameObject } from './host.js';
import { locate } from './identity.js';
import { traceLineage } from './lineage.js';
import { remember } from './remember.js';

/** A process's directory in /proc: as the sandbox names it, and as we do, if we can. */
export interface ProcessDirectory {
  readonly inside: string;
  readonly outside: string | undefined;
}

interface OpenFile {
  readonly path: string;
  readonly object: KernelObject;
}

export interface OpenProcess extends ProcessDirectory {
  /** Its mounts, where they differ from the sandbox's and we can read them. */
  readonly mounts: MountTable | undefined;
  readonly directories: readonly OpenDirectory[];
  readonly files: readonly OpenFile[];
}

/** For a private /proc that we cannot list: a launcher's own processes are the first in it. */
const FIRST_PIDS = Array.from({ length: 64 }, (_, index) => String(index + 1));

/** Where the sandbox has a procfs. Launchers also mount parts of one again, such as /proc/sys. */
export function listProcMounts({ mounts }: SandboxView): string[] {
  const paths = mounts?.mounts.filter(({ type }) => type === 'proc').map(({ path }) => path) ?? ['/proc'];
  return paths.filter((path) => !isBeneathAny(path, paths));
}

export const findOpenProcesses = remember<void, OpenProcess[]>(function* (view) {
  const searches = listProcMounts(view).flatMap((proc) =>
    listProcesses(proc, view).map((directory) => lookInto(directory, proc)),
  );
  return (yield* together(searches)).filter((found) => found !== undefined);
});

/** All of a private /proc. Of the host's, only this process and the launcher's: the others come and go. */
export function listProcesses(proc: string, { hostPid, pid, mounts }: SandboxView): ProcessDirectory[] {
  const seen = hostPid === undefined ? undefined : `/proc/${hostPid}/root${proc}`;
  // Its link `self` leads somewhere only for a process that it shows.
  const showsUs = seen !== undefined && attemptRead(() => readlinkSync(`${seen}/self`)) !== undefined;
  const names = seen === undefined || showsUs ? undefined : attemptRead(() => readdirSync(seen));
  const isHosts = showsUs || (!names && (pid === hostPid || mounts?.findBacking(proc).storage === 'host'));
  if (isHosts)
    return listOwnAncestors(hostPid).map((each) => ({ inside: `${proc}/${each}`, outside: `/proc/${each}` }));
  return (names ?? FIRST_PIDS)
    .filter((name) => /^\d+$/.test(name) && Number(name) !== pid)
    .map((name) => ({ inside: `${proc}/${name}`, outside: names && `${seen}/${name}` }));
}

/** The worker's ancestors up to this process, or this process alone if a daemon started the worker. */
function listOwnAncestors(worker: number | undefined): number[] {
  const ancestors: number[] = [];
  for (let pid = worker; pid && pid !== process.pid; ) {
    const status = attemptRead(() => readFileSync(`/proc/${pid}/status`, 'utf8'));
    pid = Number(/^PPid:\s*(\d+)/m.exec(status ?? '')?.[1]);
    ancestors.push(pid);
  }
  return ancestors.includes(process.pid) ? ancestors : [process.pid];
}

/** Undefined if the kernel keeps the sandbox out, which it does for all of a process's links or for none. */
function* lookInto(directory: ProcessDirectory, proc: string): Asking<OpenProcess | undefined> {
  const { inside, outside } = directory;
  const root = yield* askOne(locate(`${inside}/root`));
  if (root.outcome === 'refused') return undefined;
  const links = [`${proc}/self/root`, `${inside}/ns/mnt`, `${proc}/self/ns/mnt`];
  const [ownRoot, namespace, ownNamespace] = (yield links.map((link) => locate(link))) as [
    Answer,
    Answer,
    Answer,
  ];
  const hasSameView = isSameAnswer(root, ownRoot) && isSameAnswer(namespace, ownNamespace);

  const held = [
    ...(hasSameView ? [] : ['root']),
    ...(outside && hasOrdinaryCwd(outside) ? [] : ['cwd']),
    ...(outside ? listDescriptors(outside) : []),
  ].map((name) => `${inside}/${name}`);
  const answers = yield held.map((path) => locate(path));
  const directories: string[] = [];
  const files: OpenFile[] = [];
  held.forEach((path, index) => {
    const { outcome, object } = answers[index] as Answer;
    if (outcome === 'unknown' || object.type === 'directory') directories.push(path);
    else if (outcome === 'allowed') files.push({ path, object });
  });
  const lineages = yield* together(directories.map((path) => traceLineage(path)));
  return {
    ...directory,
    mounts: hasSameView || !outside ? undefined : readMounts(outside),
    directories: directories.map((path, index) => ({ path, name: path, lineage: lineages[index] })),
    files,
  };
}

function isSameAnswer(a: Answer, b: Answer): boolean {
  return a.outcome === 'allowed' && b.outcome === 'allowed' && isSameObject(a.object, b.object);
}

/** Those of files and directories. */
function listDescriptors(outside: string): string[] {
  const names = (attemptRead(() => readdirSync(`${outside}/fd`)) ?? []).map((number) => `fd/${number}`);
  return names.filter((name) => {
    const stats = attemptRead(() => statSync(`${outside}/${name}`));
    return stats?.isFile() || stats?.isDirectory();
  });
}

function readMounts(outside: string): MountTable | undefined {
  const read = (directory: string): string => decodePath(readFileSync(`${directory}/mountinfo`));
  return attemptRead(() => parseMountTable(read(outside), read('/proc/self')));
}
