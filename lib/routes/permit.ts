import type { Action } from '../specimen/access.js';
import type { Opening } from './route.js';

/** Nothing is known to refuse something that a route needs. Where something does, there is no permit. */
export interface Permit {
  /** The kernel has allowed it. */
  readonly confirmed: boolean;
  /** The whole job was done, since that changed nothing. */
  readonly done?: boolean | undefined;
  /** The calls take a route of their own, such as io_uring. */
  readonly compound?: boolean | undefined;
  /** Why it may be refused after all. */
  readonly doubt?: string | undefined;
  /** Where a filter refuses the usual call: the one to make instead. */
  readonly means?: string | undefined;
}

export const CONFIRMED: Permit = { confirmed: true };
export const PREDICTED: Permit = { confirmed: false };

export function needBoth(one: Permit | undefined, other: Permit | undefined): Permit | undefined {
  if (!one || !other) return undefined;
  return {
    confirmed: one.confirmed && other.confirmed,
    done: one.done || other.done,
    compound: one.compound || other.compound,
    doubt: one.doubt ?? other.doubt,
    means: one.means ?? other.means,
  };
}

/** `description` reads after "it is". */
export function toOpening({ confirmed, compound, doubt, means }: Permit, description: string): Opening {
  const whole = means ? `${description}, using ${means}` : description;
  return doubt === undefined
    ? { outcome: 'open', description: whole, confirmed, ...(compound && { compound }) }
    : { outcome: 'unknown', description: `it may be ${whole}: ${doubt}`, confirmed: false };
}

/** Keeps the first opening that is certain or, until there is one, the first that is not. */
export function keepBetter<Found extends Opening>(
  best: Found | undefined,
  next: Found | undefined,
): Found | undefined {
  return !best || (best.outcome === 'unknown' && next?.outcome === 'open') ? next : best;
}

/** What the target of each probe is, if a route is open. */
export const ABILITIES: Readonly<Record<Action, string>> = {
  read: 'readable',
  write: 'writable',
  access: 'accessible',
  list: 'listable',
  create: 'creatable',
  mkdir: 'creatable',
  symlink: 'creatable',
  mknod: 'creatable',
  link: 'linkable',
  rename: 'movable',
  unlink: 'removable',
  rmdir: 'removable',
  truncate: 'open to truncation',
  chmod: 'open to a change of mode',
  chown: 'open to a change of owner',
  utimes: 'open to a change of times',
  setxattr: 'open to a change of attributes',
  ioctl: 'controllable',
  exec: 'executable',
  signal: 'open to signals',
  syscall: 'let through',
  connect: 'reachable',
  connectUnix: 'reachable',
  bind: 'bindable',
  sysctl: 'readable',
  machLookup: 'reachable',
  env: 'readable',
};
