import type { Mount } from '../policy/command/mount-table.js';
import { describeProxy, listProxies } from '../routes/proxy/environment.js';
import type { Deadline } from './deadline.js';
import type { Session } from './session.js';
import { ViewReader } from './view.js';

/** What a sandboxed process has. */
export interface SandboxState {
  /** The effective user, as the sandbox numbers it. */
  uid: number;
  /** The effective group, as the sandbox numbers it. */
  gid: number;
  /** The effective ones, such as `CAP_NET_RAW`. */
  capabilities: string[];
  /** Whether no program that it starts can gain privileges. */
  noNewPrivs: boolean;
  /** Those that it does not share with this process, named as in /proc/PID/ns. */
  privateNamespaces: string[];
  /** The mounts that no other covers. None where the table cannot be read. */
  mounts: Mount[];
  /** The numbers of the descriptors that it inherited, besides the three standard ones. */
  descriptors: number[];
  /** The names of its environment variables. */
  env: string[];
  /** The proxies that its environment names, without their credentials. */
  proxies: string[];
}

/** Undefined if the worker does not answer. */
export async function readState(
  { backend, settings }: Session,
  deadline: Deadline,
): Promise<SandboxState | undefined> {
  const reader = backend.viewReader ?? new ViewReader(backend.connection, settings.system.kernel);
  const view = await reader.read(deadline);
  if (!view) return undefined;
  return {
    uid: view.uid,
    gid: view.gid,
    capabilities: [...view.capabilities],
    noNewPrivs: view.noNewPrivs,
    privateNamespaces: [...view.privateNamespaces],
    mounts: view.mounts?.mounts.map((mount) => ({ ...mount })) ?? [],
    descriptors: view.descriptors.map(({ number }) => number).filter((number) => number > 2),
    env: [...view.env.keys()].sort(),
    proxies: [...new Set(listProxies(view.env).map(describeProxy))],
  };
}
