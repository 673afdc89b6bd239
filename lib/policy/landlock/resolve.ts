import { isUtf8Path } from '../../support/path-bytes.js';
import { absolute, currentDirectory } from '../../support/paths.js';
import type { Disk } from '../disk.js';
import type { LandlockLayer, LintFinding, Rule } from '../policy.js';
import type { Config, RightsList } from './config.js';
import { type Family, FILE_RIGHTS, getAbiRights, LATEST_ABI, listRightNames, TABLES } from './rights.js';
import type { PathGrant, Ruleset } from './ruleset.js';

export interface Resolved {
  readonly ruleset: Ruleset;
  /** The rules that are skipped because nothing is at their path. */
  readonly missing: readonly Omit<PathGrant, 'entry'>[];
  /** What best effort has left out. */
  readonly dropped: readonly (LintFinding & { readonly operation: string })[];
}

export function pathRule({ document }: Config, { entry, path, at }: Config['paths'][number]): Rule {
  return { text: `${entry.names.join(', ')} beneath ${path}`, ...document.place(at) };
}

export function portRule({ document }: Config, { entry, port, at }: Config['ports'][number]): Rule {
  return { text: `${entry.names.join(', ')} on port ${port}`, ...document.place(at) };
}

/** The ruleset that landlockconfig would build on this disk, for a kernel of this ABI. */
export function resolve(config: Config, disk: Disk, abi: number, launched = false): Resolved {
  const supported = getAbiRights(abi);
  const handled: Record<Family, number> = { fs: 0, net: 0, scope: 0 };
  const dropped: Resolved['dropped'][number][] = [];
  for (const entry of config.entries) {
    const lost = entry.rights & ~supported[entry.family] & ~handled[entry.family];
    if (lost) dropped.push(tooNew(config, entry, lost, abi));
    handled[entry.family] |= entry.rights;
  }

  const paths: PathGrant[] = [];
  const missing: Resolved['missing'][number][] = [];
  for (const written of config.paths) {
    const rights = written.entry.rights & supported.fs;
    if (!rights) continue;
    const rule = pathRule(config, written);
    const whole = makeAbsolute(written.path);
    const location = whole === undefined ? undefined : disk.locate(whole);
    const entry = location?.entry;
    if (location && !entry) missing.push({ path: location.path, access: rights, rule });
    if (!whole || !entry || (written.path.endsWith('/') && entry.type !== 'directory')) {
      dropped.push(deadPath(written.path, rule, launched));
      continue;
    }
    const access = entry.type === 'directory' ? rights : rights & FILE_RIGHTS;
    const lost = rights & ~access & written.entry.named;
    if (lost) dropped.push(notADirectory(written.path, lost, rule));
    // The worker gets text, so it reaches a name that is not UTF-8 by the link that was written.
    if (access) paths.push({ entry, path: isUtf8Path(entry.path) ? entry.path : whole, access, rule });
  }
  const ports = config.ports
    .map((written) => ({
      port: written.port,
      access: written.entry.rights & supported.net,
      rule: portRule(config, written),
    }))
    .filter(({ access }) => access);

  const ruleset: Ruleset = {
    kind: 'landlock',
    handledFs: handled.fs & supported.fs,
    handledNet: handled.net & supported.net,
    scoped: handled.scope & supported.scope,
    paths,
    ports,
    handler: (family, right) =>
      config.document.place(
        config.entries.find((entry) => entry.family === family && entry.rights & right)?.at ?? [],
      ),
  };
  return { ruleset, missing, dropped };
}

/** Undefined for a `parent` that names nothing: an empty one, or a relative one with no working directory. */
export function makeAbsolute(parent: string): string | undefined {
  if (parent.startsWith('/')) return parent;
  const directory = currentDirectory();
  return parent && directory ? absolute(parent, directory) : undefined;
}

/** The same layer with its paths as they were written: behind a launcher, only the worker can resolve them. */
export function unresolved(config: Config, ruleset: Ruleset): LandlockLayer {
  const paths = config.paths.flatMap((written) => {
    const path = makeAbsolute(written.path);
    const access = written.entry.rights & ruleset.handledFs;
    return path && access ? { path, access } : [];
  });
  return { ...ruleset, paths };
}

function tooNew(
  { document }: Config,
  entry: RightsList,
  lost: number,
  abi: number,
): Resolved['dropped'][number] {
  const names = listRightNames(TABLES[entry.family], lost);
  let needed = abi;
  while (needed < LATEST_ABI && lost & ~getAbiRights(needed)[entry.family]) needed++;
  const effect =
    names.join() === 'refer' ? 'no file can move between directories' : 'what it governs stays allowed';
  return {
    code: 'dropped-right',
    severity: 'error',
    operation: names.join(', '),
    message: `Landlock ABI ${abi} lacks ${names.join(', ')}, so that is dropped, and ${effect}`,
    rule: { text: entry.names.join(', '), ...document.place(entry.at) },
    fix: `Require a kernel with Landlock ABI ${needed}, or restrict this in another way, such as seccomp.`,
  };
}

/** What people write in a `parent`, expecting it to be expanded. */
const UNEXPANDED = [
  {
    pattern: /^~/,
    cause: '~ is not expanded to the home directory',
    fix: 'Write the home directory out, or define it as a variable.',
  },
  {
    pattern: /\$[A-Za-z]/,
    cause: 'variables of the environment are not expanded',
    fix: 'Define it under variable, and refer to it as ${name}.',
  },
  {
    pattern: /[*?]/,
    cause: 'Landlock has no globs',
    fix: 'Name the directory itself: a rule covers all that is beneath it.',
  },
];

function deadPath(path: string, rule: Rule, launched: boolean): Resolved['dropped'][number] {
  const finding = { code: 'dead-path', severity: 'warning', operation: 'path_beneath', rule } as const;
  const literal = UNEXPANDED.find(({ pattern }) => pattern.test(path));
  if (literal) {
    const message = `${literal.cause}, so ${path} does not exist and its rule is skipped`;
    return { ...finding, message, fix: literal.fix };
  }
  const condition = launched ? 'unless the launcher provides it' : 'even if it appears later';
  return {
    ...finding,
    message: `${path} does not exist or cannot be reached, so its rule is skipped, ${condition}`,
    fix: 'Create it before the sandbox starts, grant the rights on its parent, or remove it from the rule.',
  };
}

function notADirectory(path: string, lost: number, rule: Rule): Resolved['dropped'][number] {
  const names = listRightNames(TABLES.fs, lost).join(', ');
  return {
    code: 'dropped-right',
    severity: 'warning',
    operation: names,
    message: `${path} is not a directory, so ${names} is dropped from its rule`,
    rule,
    fix: 'Grant that on the directory that holds it.',
  };
}
