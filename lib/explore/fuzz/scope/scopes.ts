import type { MountTable } from '../../../policy/command/mount-table.js';
import { rebase } from '../../../policy/command/mount-tree.js';
import type { Access } from '../../../specimen/access.js';
import { isWithin } from '../../../support/paths.js';
import { followsLinks } from '../../kernel/trial.js';
import type { FileAction } from '../types.js';
import type { Glob } from './glob.js';
import type { ParsedRequirement } from './requirements.js';
import type { Scope } from './scope.js';
import { type WalkContext, type WalkOptions, walkScope } from './walk.js';

/** What each requirement covers for each action. Actions that cover the same share a walk. */
export class Scopes {
  readonly #context: WalkContext;
  readonly #known = new Map<string, Scope>();
  /** For the paths that only a launcher's sandbox has: the host's path behind each. */
  readonly #hostPaths = new Map<string, string>();

  constructor(context: WalkContext) {
    this.#context = context;
  }

  async find(requirement: ParsedRequirement, action: FileAction, bindsToFiles: boolean): Promise<Scope> {
    const denies = requirement.expect === 'deny';
    const followed = followsLinks(action) ? 'all' : 'directories';
    const options: WalkOptions = {
      follow: denies ? followed : 'none',
      contents: denies && action === 'read',
      existingOnly: bindsToFiles && requirement.hasWildcard,
    };
    const globs = requirement.globs.map(
      ({ start, segments }): Glob => ({ start: this.#hostPaths.get(start) ?? start, segments }),
    );
    const key = JSON.stringify([requirement.name, options, globs.map(({ start }) => start)]);
    const scope = this.#known.get(key) ?? (await walkScope(globs, this.#context, options));
    this.#known.set(key, scope);
    return scope;
  }

  /**
   * Behind a launcher, a path that the host lacks means what the sandbox has there. Gives the reason if the
   * host cannot see that.
   */
  translate({ globs }: ParsedRequirement, mounts: MountTable): string | undefined {
    for (const { start } of globs) {
      const { path, entry } = this.#context.disk.locate(start);
      const { hostPath, storage } = mounts.findBacking(path);
      if (entry || hostPath === path || storage === 'memory') continue;
      if (hostPath === null) return `${start} is not on the host, where alone it could be examined`;
      this.#hostPaths.set(start, hostPath);
    }
    return undefined;
  }

  /** An access with its path as a program in the sandbox would type it. */
  toTyped({ globs }: ParsedRequirement, access: Access): Access {
    for (const { start } of globs) {
      const hostPath = this.#hostPaths.get(start);
      if (hostPath === undefined || !('path' in access) || !isWithin(access.path, hostPath)) continue;
      return { ...access, path: rebase(access.path, hostPath, start) };
    }
    return access;
  }
}
