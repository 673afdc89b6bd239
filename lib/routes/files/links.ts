// A symbolic link on the way to a name decides what the name holds, just as a directory above it does.
import { readlinkSync } from 'node:fs';
import { join } from '../../policy/disk.js';
import { decodePath, encodePath } from '../../support/path-bytes.js';
import { parentDirectory } from '../../support/paths.js';
import { attemptRead } from '../launcher/host.js';
import { locate } from '../launcher/identity.js';
import type { Asking, RouteContext } from '../route.js';
import type { SandboxView } from '../sandbox.js';
import type { Site } from '../sites.js';

/** The host's links that stand for a directory on the way to a site. */
export function* findLinks(
  written: string,
  follow: boolean,
  site: Site,
  context: RouteContext,
): Asking<string[]> {
  const { view, system } = context;
  const { path, links } = system.disk.locate(written, follow);
  const onHost = links.filter((link) => !follow || system.disk.locate(link).path !== path);
  if (!view) return onHost;
  const inside = written === site.path ? [] : yield* findLinksInside(written, follow, view);
  return [...new Set([...(path === site.hostPath ? onHost : []), ...inside])];
}

/** The same as the sandbox resolves the path, which may be one that the host does not have. */
function* findLinksInside(written: string, follow: boolean, view: SandboxView): Asking<string[]> {
  const found: string[] = [];
  const seen = new Set<string>();
  const pending = [{ path: written, isOnTheWay: false }];
  for (const { path, isOnTheWay } of pending) {
    const names = path.split('/').filter(Boolean);
    const answers = yield names.map((_, last) =>
      locate(`/${names.slice(0, last + 1).join('/')}`, undefined, false),
    );
    for (const [index, { object, path: link }] of answers.entries()) {
      const isDirectory = isOnTheWay || index < names.length - 1;
      if (object.type !== 'symlink' || !link || seen.has(link) || !(isDirectory || follow)) continue;
      seen.add(link);
      const hostPath = view.mounts?.findBacking(link).hostPath;
      if (hostPath && isDirectory) found.push(hostPath);
      const source = encodePath(hostPath ?? `/proc/${view.hostPid}/root${link}`);
      const text = attemptRead(() => decodePath(readlinkSync(source, 'buffer')));
      if (text === undefined) continue;
      pending.push({
        path: text.startsWith('/') ? text : join(parentDirectory(link), text),
        isOnTheWay: isDirectory,
      });
    }
  }
  return found;
}
