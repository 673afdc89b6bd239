// A plan that keeps every part of a run busy, and ways to disturb it.
import { readdirSync } from 'node:fs';
import type { Fixture, Step } from '../../lib/index.js';
import { everyProcess, listServers } from '../../scripts/processes.js';
import { library } from '../workload.js';

const { probe } = library;
const marker = `600.${process.pid}`;

export const PHASE_MS = 12;

/** Everything is allowed, so any denial is a false one. */
export const OPEN_POLICY = {
  format: 'landlock',
  config: { abi: 3, pathBeneath: [{ allowedAccess: ['abi.all'], parent: ['/'] }] },
} as const;

export const THROUGH_SHELL = { format: 'command', argv: ['sh', '-c', '"$@"; true', 'sh'] } as const;

/** It changes files, and then forks, daemonises and floods. */
export function makeBusyPlan(scratch: Fixture): Step[] {
  const changes = Array.from({ length: 30 }, (_, index) => [
    probe.mkdir(scratch.path(`d${index}`)),
    probe.create(scratch.path(`d${index}/f`)),
    probe.rename(scratch.path(`d${index}`), scratch.path(`e${index}`)),
    probe.read(scratch.path(`e${index}/f`)),
  ]);
  const script = `sleep ${marker} & setsid sleep ${marker} & exec yes`;
  return [
    ...changes.flat(),
    probe.exec('/bin/sh', ['-c', script], { timeoutMs: PHASE_MS, env: { PATH: '/usr/bin:/bin' } }),
  ];
}

/** The entries and processes that such a plan has left. */
export function listStrays(scratch: Fixture): unknown[] {
  return [
    ...readdirSync(scratch.root),
    ...everyProcess().filter(({ command }) => command.startsWith(`sleep\0${marker}`)),
  ];
}

/** Each is the parent of the next. Behind a launcher, the launcher takes the worker's place. */
const ROLES = ['supervisor', 'server', 'worker'] as const;

export type Role = (typeof ROLES)[number];

/** Signals this process's own descendants in that role. */
export function signalServers(signal: NodeJS.Signals, role: Role): void {
  const tree = listServers();
  const measureDepth = (pid: number): number => {
    const parent = tree.find((each) => each.pid === pid)?.parent;
    return parent === undefined ? -1 : measureDepth(parent) + 1;
  };
  for (const { pid } of tree.filter((each) => !each.zombie && ROLES[measureDepth(each.pid)] === role)) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has ended by itself meanwhile.
    }
  }
}
