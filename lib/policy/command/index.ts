import { constants } from 'node:os';
import type { Access } from '../../specimen/access.js';
import type { Decision, Enforcement, Launcher, Policy } from '../policy.js';

const { errno: E } = constants;

/** A filter in the launcher can refuse any call with these. */
const ANY = [E.EPERM, E.EACCES, E.ENOSYS];
/** What a mount namespace makes of a path that it hides or protects. */
const PATH = [E.ENOENT, E.ENOTDIR, E.EISDIR, E.EROFS, E.EBUSY, E.EXDEV];
const NETWORK = [E.ECONNREFUSED, E.ENETUNREACH, E.EHOSTUNREACH, E.EADDRNOTAVAIL, E.EAFNOSUPPORT];
/** Each process has its own of these, so the control's success says nothing about the worker's. */
const OWN_DESCRIPTOR = /^\/(dev|proc\/(thread-)?self)\/+(fd|fdinfo)\/+(?![012]$)\d/;

export const NO_RULES: Decision = { outcome: 'unknown', cause: 'a launcher has no rules to predict from' };

function deniesWith(access: Access, errno: number): boolean {
  if (ANY.includes(errno)) return true;
  if ('path' in access && OWN_DESCRIPTOR.test(access.path)) return false;
  switch (access.action) {
    case 'signal':
      return errno === E.ESRCH;
    case 'connect':
    case 'bind':
      return NETWORK.includes(errno);
    case 'connectUnix':
      return NETWORK.includes(errno) || PATH.includes(errno);
    case 'syscall':
      // The call never runs, so only a filter can have answered.
      return errno !== 0;
    case 'machLookup':
      return false;
    default:
      return PATH.includes(errno);
  }
}

export function loadCommand(launcher: Launcher): Policy {
  const enforcement: Enforcement = {
    backend: 'command',
    lowered: false,
    layers: [],
    launcher,
    gaps: [],
    warnings: [],
    kills: true,
    predict: () => NO_RULES,
    deniesWith,
  };
  return {
    format: 'command',
    text: launcher.argv ? JSON.stringify(launcher.argv) : String(launcher.wrap),
    model: () => enforcement,
    chooseBackend: () => enforcement,
    enforce: () => enforcement,
    lint: () => [],
    edges: () => [],
  };
}
