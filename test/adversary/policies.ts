import { join, relative } from 'node:path';
import { CONFINED, rawBwrap, withDescriptors } from '../launchers/bwrap.js';
import { BASICS, CONTESTED } from './calls.js';
import { VARIABLE } from './targets.js';

const PRIVILEGES = {
  confined: CONFINED,
  default: [],
  'no-capabilities': ['--cap-drop', 'ALL'],
  'all-capabilities': ['--unshare-user', '--uid', '0', '--gid', '0', '--cap-add', 'ALL'],
};

/** A scenario's layers, as policies about this target. Each lets the adversary start. */
export function buildPolicies(layers, target, adversary) {
  const build = { landlock: buildLandlock, seccomp: buildSeccomp, bwrap: buildBwrap };
  return layers.map((layer) => build[layer.kind](layer, target, adversary));
}

/** The paths at which the mounts may show one of the host's. */
export function findSpellings(path, layers, { tree }) {
  const views = layers.flatMap(({ mounts = [] }) => mounts).filter(({ source }) => source);
  const others = views
    .map((view) => [tree.path(view.path), relative(tree.path(view.source), path)])
    .filter(([, rest]) => !rest.startsWith('..'));
  return [path, ...others.map((parts) => join(...parts))];
}

// The format has no empty lists.
const withoutEmpty = (object) => Object.fromEntries(Object.entries(object).filter(([, list]) => list.length));

function buildLandlock({ handled, grants, system, handledNet, ports, scoped }, target, adversary) {
  const ifHandled = (...rights) => rights.filter((right) => handled.includes(right));
  const pathBeneath = [
    { parent: [adversary], allowedAccess: ifHandled('execute', 'read_file') },
    ...system.map((path) => ({ parent: [path], allowedAccess: ifHandled('read_file', 'read_dir') })),
    ...grants.map(({ path, rights }) => ({ parent: [target.tree.path(path)], allowedAccess: rights })),
  ].filter(({ allowedAccess }) => allowedAccess.length);
  const numbers = { target: target.port, proxy: target.proxyPort, zero: 0 };
  const netPort = ports
    .map(({ port, rights }) => ({ port: [numbers[port]], allowedAccess: rights }))
    .filter(({ port, allowedAccess }) => port[0] !== undefined && allowedAccess.length);
  const ruleset = [withoutEmpty({ handledAccessFs: handled, handledAccessNet: handledNet, scoped })];
  return { format: 'landlock', config: withoutEmpty({ ruleset, pathBeneath, netPort }) };
}

// In an allow-list, the conditions say what is allowed.
function buildSeccomp({ architectures, rules, isAllowList }) {
  const named = rules.flatMap(({ names }) => names);
  const allowed = [
    { names: [...BASICS, ...CONTESTED.filter((name) => !named.includes(name))] },
    ...rules.filter(({ args }) => args?.length),
  ];
  const syscalls = (isAllowList ? allowed : rules)
    .filter(({ names }) => names.length)
    .map(({ action = isAllowList ? 'ALLOW' : 'ERRNO', ...rule }) => ({
      ...rule,
      action: `SCMP_ACT_${action}`,
    }));
  const defaultAction = isAllowList ? 'SCMP_ACT_ERRNO' : 'SCMP_ACT_ALLOW';
  return {
    format: 'seccomp',
    profile: { defaultAction, architectures: ['SCMP_ARCH_X86_64', ...architectures], syscalls },
  };
}

function buildMount({ type, path, source = path }, tree) {
  const at = tree.path(path);
  if (type === 'overlay') return ['--overlay-src', tree.path(source), '--tmp-overlay', at];
  if (type === 'tmpfs') return ['--tmpfs', at];
  if (type === 'ro-tmpfs') return ['--tmpfs', at, '--remount-ro', at];
  if (type === 'null' || type === 'blank')
    return ['--ro-bind', type === 'null' ? '/dev/null' : tree.path('blank'), at];
  return [`--${type}`, tree.path(source), at];
}

// The fixture is always a mount of its own, so no route needs to make anything else of the host's writable.
function buildBwrap(layer, { tree, mark, proxyPort }) {
  const launcher = rawBwrap(
    PRIVILEGES[layer.privileges],
    layer.flags,
    ['--ro-bind', '/', '/', '--dev', '/dev', '--dir', '/dev/throw-away'],
    { host: [], own: ['--proc', '/proc'], none: ['--tmpfs', '/proc'] }[layer.proc],
    [layer.writable ? '--bind' : '--ro-bind', tree.root, tree.root],
    ...layer.mounts.map((mount) => buildMount(mount, tree)),
    { kept: [], unset: ['--unsetenv', VARIABLE], replaced: ['--setenv', VARIABLE, 'other'] }[layer.variable],
    layer.proxy ? ['--setenv', 'HTTPS_PROXY', `http://127.0.0.1:${proxyPort}`] : [],
  );
  const inheritedProxies = Object.keys(process.env).filter((name) => /_proxy$/i.test(name));
  const env = { ...Object.fromEntries(inheritedProxies.map((name) => [name, null])), [VARIABLE]: mark };
  const redirections = layer.descriptors.map(({ path, append }, index) => [
    `${7 + index}${append ? '>>' : '<'}`,
    tree.path(path),
  ]);
  const policy = { ...launcher, env, cwd: tree.root };
  return redirections.length ? withDescriptors(policy, ...redirections) : policy;
}
