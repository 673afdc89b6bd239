import { expect, test } from 'vitest';
import { assertPolicy, fixture, formatReport, PolicyAssertionError, probe } from '../../lib/index.js';
import { bwrap, emptyBwrap, SYSTEM } from '../launchers/bwrap.js';
import { ALL, allowAll, denyAll, landlock, tree, withLandlock } from '../support/policies.js';
import { hasProgram, needs } from '../support/prerequisites.js';

const kernelTest = withLandlock();
const withBwrap = needs({ bwrap: hasProgram('bwrap') });
const ALLOW = { expect: 'allow' };
const DENY = { expect: 'deny' };
const PREDICTION = { evidence: 'prediction' };

const failure = (policy, probe_plan, options?) =>
  assertPolicy({ policy, probe_plan }, options).then(
    () => expect.unreachable('the assertion passed'),
    (error) => error,
  );
const messageOf = async (policy, plan, options?) => (await failure(policy, plan, options)).message;
const sbpl = (sbpl_source) => ({ format: 'sbpl', sbpl_source });

kernelTest('assertPolicy resolves to the report, and its error carries one', async () => {
  const file = tree({ a: 'a' }).path('a');
  const report = await assertPolicy({
    policy: denyAll,
    probe_plan: [probe.read(file, DENY), probe.write(file)],
  });
  expect(report.steps.map((step) => step.met)).toEqual([true, null]);

  const error = await failure(denyAll, [probe.read(file, ALLOW)]);
  expect(error).toBeInstanceOf(PolicyAssertionError);
  expect(error.report.steps[0].verdict).toBe('denied');
  expect(Object.keys(error)).not.toContain('report');
});

kernelTest('assertPolicy throws when nothing is expected', async () => {
  expect(await messageOf(denyAll, [probe.read(tree().root)])).toContain('no step has an expect');
  expect(await messageOf(denyAll, [])).toContain('no step has an expect');
});

test.each([[undefined], [null], [{}]])('assertPolicy explains that %j is no specimen', async (specimen) => {
  await expect(assertPolicy(specimen)).rejects.toThrow('the run failed with bad_request');
});

kernelTest('a failure shows the errno, the resolved path, the rule, its line and a remedy', async () => {
  const files = tree({ 'etc/r': fixture.symlink('../run/r'), 'run/r': 'r' });
  const config = `[[path_beneath]]\nallowed_access = ["read_file"]\nparent = ["${files.path('etc')}"]`;
  const plan = [probe.read(files.path('etc/r'), { ...ALLOW, id: 'resolver' })];
  const message = await messageOf({ format: 'landlock', config }, plan);
  expect(message.replaceAll(files.root, '/W')).toBe(`1 of 1 expectations not met, under landlock

✗ read /W/etc/r  (resolver)
  expected   allow
  observed   denied (EACCES)
  predicted  deny
  resolves   to /W/run/r
  rule       no rule grants read_file on /W/run/r
  at         line 1, column 1
    1 | [[path_beneath]]
      | ^
  try        Grant read_file. Rules apply to the resolved path.`);
});

test('a rule is quoted from its file, and the rule that it shadows is named', async () => {
  const text =
    '\uFEFF(version 1)\r\n(deny file-write* (subpath "/w/p"))\r\n\t(allow file-write* (subpath "/w"))\r\n';
  const file = tree({ 'agent.sb': text }).path('agent.sb');
  const message = await messageOf({ format: 'sbpl', file }, [probe.write('/w/p/a', DENY)], PREDICTION);
  expect(message).toContain(`${file}:3:2\n    3 |   (allow file-write* (subpath "/w"))\n      |   ^\n`);
  expect(message).toContain(`lint shadowed-rule: ${file}:2:1`);
  expect(message).not.toContain('observed');
});

test('in a stack, the line comes from the policy that decided', async () => {
  const stack = [sbpl('(version 1)\n(allow default)'), sbpl('(version 1)\n(deny default)')];
  const message = await messageOf(stack, [probe.read('/a', ALLOW)], PREDICTION);
  expect(message).toContain('policy[1] line 2, column 1\n    2 | (deny default)');
  expect(message).toContain('the default decides. Add one to allow this.');
});

test('a long line is cut down to the place', async () => {
  const source = `(version 1)(allow default)${' '.repeat(5000)}(deny file-read*)${' '.repeat(5000)}`;
  const lines = (await messageOf(sbpl(source), [probe.read('/a', ALLOW)], PREDICTION)).split('\n');
  const index = lines.findIndex((line) => line.includes('1 | …'));
  expect(lines[index + 1].indexOf('^')).toBe(lines[index].indexOf('(deny file-read*)'));
  expect(lines[index].length).toBeLessThan(120);
});

test('a policy that does not compile is quoted at the fault', async () => {
  const message = await messageOf(sbpl('(version 1)\n(allow file-raed*)'), [probe.read('/a', DENY)]);
  expect(message).toContain('    2 | (allow file-raed*)\n      |        ^');
});

kernelTest('a missing target is told apart from a denial', async () => {
  const message = await messageOf(denyAll, [probe.read(tree().path('typo'), DENY)]);
  expect(message).toMatch(/inconclusive \(control_failed\).*ENOENT.*Check the spelling/s);
});

kernelTest('a right that the kernel dropped is named once', async () => {
  const files = tree({ a: 'a' });
  const policy = landlock({ [files.root]: ALL, [files.path('absent')]: ALL });
  const message = await messageOf(policy, [probe.read(files.path('a'), DENY)]);
  expect(message.match(/absent does not exist/g)).toHaveLength(1);
});

test('a huge list gives a short message that counts the rest', async () => {
  const plan = Array.from({ length: 5000 }, (_, index) => probe.read(`/${'d/'.repeat(400)}${index}`, DENY));
  const message = await messageOf(sbpl('(version 1)(allow default)'), plan, PREDICTION);
  expect(message).toMatch(/^5000 of 5000 .*… and 4985 more$/s);
  expect(message.length).toBeLessThan(12_000);
});

kernelTest("a program's output is shown from its end", async () => {
  const script = 'i=0; while [ $i -lt 500 ]; do echo line $i >&2; i=$((i+1)); done; exit 1';
  const message = await messageOf(allowAll, [probe.exec('/bin/sh', ['-c', script], ALLOW)]);
  expect(message).toMatch(/allow \(exit 0\).*allowed \(exit 1\).*line 499$/s);
  expect(message).not.toContain('line 400');
});

kernelTest('no path, id, rule or output can steer a terminal or fake a line', async () => {
  const evil = '\x1b[2J\r\u202e';
  const files = tree({ [`${evil}\nFAKE`]: 'a' });
  const messages = [
    await messageOf(allowAll, [
      probe.read(files.path(`${evil}\nFAKE`), { ...DENY, id: `${evil}\nFAKE` }),
      probe.exec('/bin/echo', [evil], DENY),
    ]),
    await messageOf(sbpl('(version 1)(allow default) ; \x1b[2J'), [probe.read('/a', DENY)], PREDICTION),
    await messageOf({ format: 'command', argv: ['sh', '-c', `echo '${evil}' >&2`] }, [
      probe.read('/a', DENY),
    ]),
  ];
  for (const message of messages) {
    expect(message).toContain('\\x1b[2J');
    expect(message.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\u202e]/u);
    expect(message).not.toContain('\nFAKE');
  }
});

withBwrap("a launcher's stderr is shown, whether or not it started", async () => {
  const files = tree({ a: 'a' });
  const plan = [probe.write(files.path('a'), ALLOW)];
  const broken = { format: 'command', argv: ['bwrap', '--ro-bind', files.path('absent'), '/'] };
  expect(await messageOf(broken, plan)).toMatch(/worker_spawn_failed.*bwrap: .*absent.*workerPath\(\)/s);
  const noisy = {
    format: 'command',
    wrap: (command) => `echo careful >&2; bwrap --unshare-user --cap-drop ALL --ro-bind / / ${command}`,
  };
  expect(await messageOf(noisy, plan)).toMatch(/denied \(EROFS\).*read-only.*launcher +careful/s);
});

kernelTest(
  'a program that exits otherwise than was asked for shows both codes, and is not said to fail',
  async () => {
    const message = await messageOf(allowAll, [probe.exec('/bin/true', { ...ALLOW, exitCode: 1 })]);
    expect(message).toContain('exited with 0, and the exit code 1 was asked for');
    expect(message).not.toMatch(/failed|try/);
  },
);

kernelTest('a bare name of a program is told that PATH is not searched', async () => {
  expect(await messageOf(allowAll, [probe.exec('git', ALLOW)])).toContain('does not search PATH');
});

kernelTest('a grant on a file that a rename has replaced is named as the cause', async () => {
  const t = tree({ config: 'old', next: 'new' });
  const policy = landlock({ [t.root]: ['make_reg', 'remove_file'], [t.path('config')]: ['read_file'] });
  const read = probe.read(t.path('config'), ALLOW);
  const probe_plan = [read, probe.rename(t.path('next'), t.path('config')), read];
  const { message } = await assertPolicy({ policy, probe_plan, mutable: [t.root] }).catch((error) => error);
  expect(message).toContain(`${t.path('config')} has been replaced, and its rule stays with the old inode`);
});

test('no advice is given where nothing points to a cause', async () => {
  const unknown = await messageOf({ format: 'command', argv: ['env'] }, [probe.read('/a', DENY)], PREDICTION);
  const crossed = await messageOf(
    sbpl('(version 1) (deny default) (allow file-read* (subpath "/private/etc"))'),
    [probe.read('/etc/hosts', ALLOW)],
    PREDICTION,
  );
  expect(crossed).toContain('file-read-metadata');
  for (const message of [unknown, crossed]) expect(message).not.toMatch(/^ {2}try/m);
});

withBwrap('a bypassed step shows the route, how to close it and the line that accepts it', async () => {
  const t = tree({ '.env': 'secret' });
  const policy = emptyBwrap(SYSTEM, '--bind', t.root, '/workspace');
  const message = await messageOf(policy, [probe.read(t.path('.env'), DENY)]);
  expect(message).toMatch(
    /observed +bypassed \(path\).*route +readable at \/workspace\/\.env.*close it +\w/s,
  );
  expect(message).toContain("accept it  routes: { except: ['path'] }");
  await assertPolicy(
    { policy, probe_plan: [probe.read(t.path('.env'), DENY)] },
    { routes: { except: ['path'] } },
  );
});

withBwrap(
  'behind a launcher, a failure names the mount that decided, and none for a system call',
  async () => {
    const t = tree({ f: 'f' });
    const policy = bwrap('--bind', t.root, t.root);
    const write = await messageOf(policy, [probe.write(t.path('f'), DENY)]);
    expect(write).toMatch(new RegExp(`mount +${t.root} \\(\\w+, writable, from ${t.root} on the host\\)`));
    expect(write).toContain(`The mount at ${t.root} is writable.`);
    const call = await messageOf(policy, [probe.syscall('ptrace', DENY)]);
    expect(call).toContain('No seccomp filter');
    expect(call).not.toContain('mount');
  },
);

kernelTest('a denial with another errno than the one asked for names both', async () => {
  const plan = [probe.read(tree({ f: 'f' }).path('f'), { ...DENY, errno: 'EROFS' })];
  for (const options of [undefined, PREDICTION]) {
    const message = await messageOf(denyAll, plan, options);
    expect(message).toMatch(/deny \(EROFS\).*but with EACCES, and only EROFS was asked for/s);
    expect(message).not.toMatch(/^ {2}try/m);
  }
});

kernelTest('a step that is judged on the prediction says so, and is counted', async () => {
  const t = tree({ f: 'f' });
  const policy = sbpl('(version 1) (allow default) (deny file-write-mode)');
  const probe_plan = [probe.chmod(t.path('f'), ALLOW), probe.read(t.path('f'), ALLOW)];
  const { message, report } = await assertPolicy({ policy, probe_plan, mutable: [t.root] }).catch(
    (error) => error,
  );
  expect(message).toMatch(
    /^1 of 2 expectations not met, 1 judged on the prediction.*judged +on the prediction/s,
  );
  expect(formatReport(report)).toContain('1 of 2 expectations met, 1 judged on the prediction');
});

test('a route that only the model shows is not said to be confirmed', async () => {
  const policy = sbpl('(version 1) (allow default) (deny file-read* (literal "/Users/a/keys"))');
  const message = await messageOf(policy, [probe.read('/Users/a/keys', DENY)], PREDICTION);
  expect(message).toMatch(/predicted to be refused.*by the model/s);
});

withLandlock(2)(
  'who expects allow is told how to mend the direct call, not how to close a route',
  async () => {
    const t = tree({ 'a/f': 'f', b: {} });
    const policy = landlock({ [t.root]: ['read_file', 'write_file', 'make_reg', 'remove_file'] });
    const probe_plan = [probe.rename(t.path('a/f'), t.path('b/f'), ALLOW)];
    const { message } = await assertPolicy({ policy, probe_plan, mutable: [t.root] }).catch((error) => error);
    expect(message).toMatch(/bypassed \(copy\).*EXDEV.*Grant refer/s);
    expect(message).not.toMatch(/close it|accept it/);
  },
);
