import { execFile, execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type * as Library from '../lib/index.js';
import type { LandlockPolicy, Report, Specimen, Step } from '../lib/index.js';

export const dist = join(import.meta.dirname, '../dist');
/** The built package, as users get it. */
export const library: typeof Library = await import(join(dist, 'index.js'));
export const run = promisify(execFile);

// Reading extra certificates can triple the time of `node -e 0`, which would flatter every ratio to it.
delete process.env.NODE_EXTRA_CA_CERTS;

/** More than the library remembers policies, so that every call loads its own. */
const PROJECTS = 48;
export const FILES = 256;

const files = Object.fromEntries(Array.from({ length: FILES / 2 }, (_, index) => [`file-${index}.txt`, 'x']));
export const tree = library.fixture(
  Object.fromEntries(
    Array.from({ length: PROJECTS }, (_, index) => [`project-${index}`, { open: files, shut: files }]),
  ),
);

export const prober = tree.path('prober');
execFileSync('cc', [
  '-O2',
  '-static',
  '-Wall',
  '-Wextra',
  '-Werror',
  '-o',
  prober,
  join(import.meta.dirname, 'prober.c'),
]);

export interface Work {
  readonly project: string;
  /** The directory that may be read. */
  readonly open: string;
  /** Every other one is beneath it. */
  readonly paths: readonly string[];
}

/** Gives a function from a turn to its work, which is made in advance so that it is in nobody's time. */
export function makeWork(count: number, variants = PROJECTS * 2): (turn: number) => Work {
  const all = Array.from({ length: variants }, (_, variant): Work => {
    const project = (offset: number): string => tree.path(`project-${(variant + offset) % PROJECTS}`);
    const paths = Array.from({ length: count }, (_, index) => {
      const position = (index + variant + Math.floor(variant / PROJECTS)) % FILES;
      return join(project(0), position % 2 ? 'shut' : 'open', `file-${position >> 1}.txt`);
    });
    return { project: project(0), open: join(project(0), 'open'), paths };
  });
  return (turn) => all[turn % variants] as Work;
}

export function makeLandlock({ open }: Work): LandlockPolicy {
  return { format: 'landlock', config: { pathBeneath: [{ allowedAccess: ['read_file'], parent: [open] }] } };
}

export function makeReads({ open, paths }: Work): Step[] {
  return paths.map((path) => library.probe.read(path, { expect: path.startsWith(open) ? 'allow' : 'deny' }));
}

/** A wrong answer must not count as a fast one. */
export async function passing(specimen: Specimen): Promise<Report> {
  const report = await library.witness(specimen);
  if (!report.passed) throw new Error(library.formatReport(report).slice(0, 2000));
  return report;
}

export const witnessReads = (work: Work): Promise<Report> =>
  passing({ policy: makeLandlock(work), probe_plan: makeReads(work) });
