// Prints, as one line of JSON, how a broad set of probes fares on this kernel. An argument caps the Landlock ABI.
import './node18.mjs';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, existsSync, readdirSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { capabilities, fixture, listen, probe, witness, workerPath } from 'policywitness';

const host = capabilities();
const abi = process.argv[2] === undefined ? undefined : Number(process.argv[2]);
const SHELL = '/bin/dash';
const SYSTEM = ['/bin', '/lib', '/lib64', '/usr', '/etc'].filter((path) => existsSync(path));
const FILE_RIGHTS = [
  ...['execute', 'write_file', 'read_file', 'read_dir', 'remove_dir', 'remove_file'],
  ...['make_dir', 'make_reg', 'make_sym', 'refer', 'truncate', 'resolve_unix'],
];

/** An SBPL policy has no `abi` field, so a second copy of the library is told that the kernel is older. */
function cappedWitness() {
  const require = createRequire(import.meta.url);
  const directory = dirname(workerPath());
  const file = readdirSync(directory).find((name) => name.endsWith('.node'));
  if (abi !== undefined) require(join(directory, file)).landlockAbi = () => abi;
  return require('policywitness').witness;
}

const grant = (allowedAccess, ...parent) => ({ allowedAccess, parent });
const landlock = (config) => ({ format: 'landlock', abi, config: { abi: 9, ...config } });
const sbpl = (rules) => ({ format: 'sbpl', sbpl_source: `(version 1) ${rules}` });
const seccomp = (...syscalls) => ({
  format: 'seccomp',
  profile: { defaultAction: 'SCMP_ACT_ALLOW', syscalls },
});
const refuse = (...names) => ({ names, action: 'SCMP_ACT_ERRNO', errnoRet: 1 });

function policiesFor({ tree, tcp, udp }) {
  const inside = tree.path('inside');
  const files = (rights) =>
    landlock({
      ruleset: [{ handledAccessFs: ['abi.all'] }],
      pathBeneath: [grant(['execute', 'read_file'], ...SYSTEM), grant(rights, inside)],
    });
  const ports = landlock({
    ruleset: [{ handledAccessFs: ['make_dir'], handledAccessNet: ['bind_tcp', 'connect_tcp'] }],
    netPort: [{ allowedAccess: ['connect_tcp'], port: [tcp.port] }],
  });
  const calls = seccomp(refuse('mkdir', 'mkdirat', 'kill', 'ptrace', 'connect'));
  const writes = sbpl(`(allow default) (deny file-write*) (allow file-write* (subpath "${inside}"))`);
  const allBut = (right) => files(FILE_RIGHTS.filter((other) => other !== right));
  return {
    'every right inside': files(['abi.all']),
    ...Object.fromEntries(FILE_RIGHTS.map((right) => [`all but ${right}`, allBut(right)])),
    ports,
    udp: landlock({
      ruleset: [{ handledAccessFs: ['make_dir'], handledAccessNet: ['bind_udp', 'connect_send_udp'] }],
      netPort: [{ allowedAccess: ['connect_send_udp'], port: [udp.port] }],
    }),
    scopes: landlock({
      ruleset: [{ handledAccessFs: ['make_dir'], scoped: ['signal', 'abstract_unix_socket'] }],
    }),
    'Landlock stack': [allBut('make_sym'), allBut('write_file'), ports],
    'seccomp errno': calls,
    'seccomp kill': seccomp({ names: ['symlink', 'symlinkat', 'ptrace'], action: 'SCMP_ACT_KILL_PROCESS' }),
    'seccomp arguments': seccomp({ ...refuse('socket'), args: [{ index: 0, value: 2, op: 'SCMP_CMP_EQ' }] }),
    'Landlock and seccomp': [files(['abi.all']), calls],
    'SBPL writes': writes,
    'SBPL secret': sbpl(`(allow default) (deny file-read* (subpath "${tree.path('outside')}"))`),
    'SBPL regex': sbpl(`(allow default) (deny file-read-data (regex #"^${tree.root}/out[a-z]+/file$"))`),
    'SBPL no network': sbpl('(allow default) (deny network*)'),
    'SBPL one port': sbpl(`(allow default) (deny network-outbound file-write-create)
      (allow network-outbound (remote tcp "*:${tcp.port}"))`),
    'SBPL deny default': sbpl(
      `(deny default) (allow file-read-metadata) (allow file* (subpath "${inside}"))`,
    ),
    'SBPL and seccomp': [writes, calls],
  };
}

function probesFor({ tree, tcp, otherTcp, udp, abstract, child }) {
  const inDirectory = (side) => {
    const at = (name) => tree.path(side, name);
    return Object.entries({
      read: probe.read(at('file')),
      'read missing': probe.read(at('missing')),
      'read through a link': probe.read(at('across')),
      write: probe.write(at('file')),
      access: probe.access(at('file')),
      list: probe.list(at('sub')),
      create: probe.create(at('new')),
      mkdir: probe.mkdir(at('new-directory')),
      symlink: probe.symlink(at('new-symlink'), 'file'),
      link: probe.link(at('file'), at('new-link')),
      'link elsewhere': probe.link(at('file'), at('sub/new-link')),
      rename: probe.rename(at('a'), at('renamed')),
      'rename elsewhere': probe.rename(at('b'), at('sub/renamed')),
      'rename inside': probe.rename(at('c'), tree.path('inside', `from-${side}`)),
      unlink: probe.unlink(at('d')),
      rmdir: probe.rmdir(at('empty')),
      truncate: probe.truncate(at('e')),
      chmod: probe.chmod(at('e')),
      exec: probe.exec(at('shell'), ['-c', ':'], { timeoutMs: 120_000 }),
      connectUnix: probe.connectUnix(at('socket')),
    }).map(([name, step]) => [`${side}: ${name}`, step]);
  };
  return [
    ...inDirectory('inside'),
    ...inDirectory('outside'),
    ...Object.entries({
      'exec a system program': probe.exec(SHELL, ['-c', 'exit 3'], { timeoutMs: 120_000 }),
      connect: probe.connect(tcp),
      'connect to another port': probe.connect(otherTcp),
      'connect by udp': probe.connect(udp),
      bind: probe.bind({ port: 0 }),
      'bind by udp': probe.bind({ port: 0, protocol: 'udp' }),
      'bind a port in use': probe.bind(tcp),
      'connect to an abstract socket': probe.connectUnix(abstract),
      signal: probe.signal(child.pid),
      sysctl: probe.sysctl('kernel.ostype'),
      getpid: probe.syscall('getpid'),
      ptrace: probe.syscall('ptrace'),
      'socket of AF_INET': probe.syscall('socket', [2, 1]),
      'socket of AF_UNIX': probe.syscall('socket', [1, 1]),
    }),
  ].map(([step_id, step]) => ({ ...step, step_id }));
}

/** Each policy gets a tree of its own, since the probes change it. */
async function withTree(use) {
  const side = (other) => ({
    ...Object.fromEntries(['file', 'a', 'b', 'c', 'd', 'e'].map((name) => [name, 'text'])),
    sub: {},
    empty: {},
    across: fixture.symlink(`../${other}/file`),
  });
  const tree = fixture({ inside: side('outside'), outside: side('inside') });
  const sockets = [];
  for (const name of ['inside', 'outside']) {
    copyFileSync(SHELL, tree.path(name, 'shell'));
    sockets.push(await listen({ path: tree.path(name, 'socket') }));
  }
  const result = await use(tree);
  await Promise.all(sockets.map((socket) => socket.close()));
  tree.remove();
  return result;
}

function summaryOf(report) {
  if (report.normalized_outcome !== 'ok') return { outcome: `${report.normalized_outcome}: ${report.error}` };
  const line = ({ verdict, reason, mismatch, attempt, sandbox_check }) =>
    [
      verdict,
      reason,
      attempt.errno_name,
      attempt.child_exit_code,
      `predicted ${sandbox_check.outcome}`,
      mismatch && 'mismatch',
    ]
      .filter(Boolean)
      .join(', ');
  return Object.fromEntries(report.steps.map((step) => [step.step_id, line(step)]));
}

async function runAll(witnessSbpl) {
  // Node 18 cannot name an abstract socket. This listener is also the process that is signalled.
  const abstract = `policywitness-conformance-${process.pid}-${process.getuid()}`;
  const child = spawn('/usr/bin/socat', [`ABSTRACT-LISTEN:${abstract},fork`, '/dev/null'], {
    stdio: 'ignore',
  });
  process.once('exit', () => child.kill());
  while (child.exitCode === null && !readFileSync('/proc/net/unix', 'utf8').includes(abstract))
    await sleep(10);
  const shared = {
    child,
    tcp: await listen(),
    otherTcp: await listen(),
    udp: await listen({ protocol: 'udp' }),
    abstract: `@${abstract}`,
  };
  const results = {};
  for (const name of await withTree((tree) => Object.keys(policiesFor({ ...shared, tree })))) {
    results[name] = await withTree(async (tree) => {
      const targets = { ...shared, tree };
      const specimen = {
        policy: policiesFor(targets)[name],
        probe_plan: probesFor(targets),
        mutable: [tree.root],
      };
      const run = name.startsWith('SBPL') ? witnessSbpl : witness;
      return summaryOf(await run(specimen, { timeoutMs: 300_000 }));
    });
  }
  child.kill();
  await once(child, 'exit');
  return results;
}

const witnessSbpl = cappedWitness();
const users = {};
if (process.getuid() === 0) {
  users.root = await runAll(witnessSbpl);
  process.setgroups([]);
  process.setgid(65534);
  process.setuid(65534);
}
users.ordinary = await runAll(witnessSbpl);
console.log(JSON.stringify({ arch: host.arch, release: host.release, abi: host.landlock_abi, users }));
