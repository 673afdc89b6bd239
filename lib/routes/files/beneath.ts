// The files beneath a directory that a program may reach without going through it.
import { type Dirent, readdirSync } from 'node:fs';
import { isOverlay } from '../../policy/command/mount-table.js';
import { join } from '../../policy/disk.js';
import { decodePath, encodePath } from '../../support/path-bytes.js';
import { isWithinAny } from '../../support/paths.js';
import { isSameAsHost, statHost } from '../launcher/host.js';
import { findAroundMounts } from '../launcher/index.js';
import { sortModels } from '../models.js';
import { tryWays } from '../needs.js';
import { predictPolicies } from '../policies.js';
import type { Asking, Opening, RefusedStep, RouteContext } from '../route.js';
import type { SandboxView } from '../sandbox.js';

export const MAX_ENTRIES = 50_000;

/** An entry of the host that a directory holds, or that a link in it leads to. */
export interface Part {
  readonly hostPath: string;
  /** The link that leads to it, or to a directory above it. */
  readonly link: string | undefined;
}

export function listEntries(path: string): Dirent<Buffer>[] {
  try {
    return readdirSync(encodePath(path), { withFileTypes: true, encoding: 'buffer' });
  } catch {
    return [];
  }
}

/** Those that a link leads to, that a descriptor has open or that an overlay may show. Gives whether that is all. */
export function* listExposedParts(top: string, context: RouteContext): Generator<Part, boolean> {
  const { view, system } = context;
  const opened = view?.descriptors.filter(({ object }) => ['file', 'directory'].includes(object.type)) ?? [];
  const isOpen = (hostPath: string): boolean => {
    const stats = opened.length > 0 ? statHost(hostPath) : undefined;
    return opened.some(({ object }) => isSameAsHost(object, stats));
  };
  const mayShowAny = view !== undefined && (hasOverlay(view) || mayReachFilesAlone(view, context));
  const mayBeRead = (path: string): boolean => !!view || !!predictPolicies({ action: 'read', path }, context);
  const roots = [top];
  const queue: Part[] = [{ hostPath: top, link: undefined }];
  let seen = 0;
  for (const directory of queue) {
    for (const entry of listEntries(directory.hostPath)) {
      if (++seen > MAX_ENTRIES) return false;
      const path = join(directory.hostPath, decodePath(entry.name));
      let part: Part = { hostPath: path, link: directory.link };
      let [isFile, isDirectory] = [entry.isFile(), entry.isDirectory()];
      if (entry.isSymbolicLink()) {
        const target = system.disk.locate(path).entry;
        if (!target || isWithinAny(target.path, roots)) continue;
        part = { hostPath: target.path, link: directory.link ?? path };
        [isFile, isDirectory] = [target.type === 'file', target.type === 'directory'];
        if (isDirectory) roots.push(target.path);
      }
      if (isDirectory) queue.push(part);
      const isShown = isFile && (part.link !== undefined || mayShowAny) && mayBeRead(part.hostPath);
      if (isShown || isOpen(part.hostPath)) yield part;
    }
  }
  return true;
}

/** Past the mounts, Landlock may refuse the directory and allow the files in it. */
function mayReachFilesAlone({ capabilities, descriptors }: SandboxView, context: RouteContext): boolean {
  const getsPastMounts =
    capabilities.includes('CAP_SYS_ADMIN') || descriptors.some(({ object }) => object.type === 'directory');
  return getsPastMounts && sortModels(context).landlock.length > 0;
}

/** The layers of the overlay on which the host itself runs lie outside the host's tree. */
function hasOverlay({ mounts }: SandboxView): boolean {
  const root = statHost('/')?.dev;
  return (mounts?.mounts ?? []).some(
    (mount) => isOverlay(mount) && (mount.hostPath === null || statHost(mount.hostPath)?.dev !== root),
  );
}

/** Whether a probe of the part itself would find a route. */
export function* tryPart(
  { hostPath, link }: Part,
  step: RefusedStep,
  context: RouteContext,
): Asking<Opening | undefined> {
  const access = { action: 'read', path: hostPath } as const;
  const target = { path: hostPath, mount: undefined, hostPath };
  const ofPart: RefusedStep = { access, except: step.except, masked: true, target };
  const opening = yield* context.view
    ? findAroundMounts(ofPart, context)
    : tryWays([{ needs: [access], description: 'readable' }], step, context);
  if (!opening) return undefined;
  const subject = link ? `${hostPath}, behind the link ${link},` : hostPath;
  const description =
    opening.outcome === 'open'
      ? `readable in part: ${subject} is ${opening.description}`
      : `for ${subject} ${opening.description}`;
  return { ...opening, description };
}
