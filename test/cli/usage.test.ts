import { expect, test } from 'vitest';
import { capabilities } from '../../lib/index.js';
import { version } from '../../package.json';
import { tree } from '../support/policies.js';
import { hasProgram, needs } from '../support/prerequisites.js';
import { bin, cli } from './cli.js';

test('--version and --help answer on standard output', async () => {
  expect(await cli(['--version'])).toMatchObject({ status: 0, stdout: `${version}\n` });
  const { stdout, status } = await cli(['--help']);
  expect(status).toBe(0);
  for (const command of ['run', 'predict', 'lint', 'diff', 'fuzz', 'doctor']) {
    expect(stdout).toContain(`\n  ${command} `);
    expect((await cli([command, '-h'])).stdout).toContain(`Usage: policywitness ${command} `);
  }
});

test.each([
  [[], 'a command is needed'],
  [['lnit'], 'did you mean lint?'],
  [['constructor'], 'unknown command'],
  [['run'], 'the specimen is missing'],
  [['run', 'a', 'b'], 'unexpected argument b'],
  [['run', 'a', '--jsno'], 'did you mean --json?'],
  [['run', 'a', '--json', '--table'], 'cannot be given together'],
  [['run', 'a', '--timeout-ms', '1s'], 'takes an integer from 1'],
  [['run', 'a', '--evidence', 'model'], 'one of kernel, prediction'],
  [['run', 'absent\x1b.json'], 'cannot read absent\\x1b.json: ENOENT'],
  [['run', '.'], 'not a file'],
  [['run', '/dev/zero'], 'not a file'],
  [['run', '-'], 'standard input is empty'],
  [['predict', '-'], 'so the policy cannot'],
  [['lint', 'a.sb', '--param', 'WORK'], 'NAME=VALUE'],
  [['lint', 'a.sb', '--abi', '3'], '--abi applies only to a policy of the format landlock'],
  [['lint', 'a.sb', '--format', 'sbpl', '--format', 'seccomp'], '--format is given twice'],
  [['lint', 'a.sb', '--augment', 'exec_basline'], 'did you mean exec_baseline?'],
  [['diff', '-', '-'], 'only one policy'],
  [['fuzz', 'a.sb', '--shard', '2'], 'INDEX/COUNT'],
  [['fuzz', 'a.sb', '--mutable', ''], '--mutable needs a path'],
  [['fuzz', 'a.sb', '--must-deny', 'a.sb:raed'], 'did you mean read?'],
])('%j exits 2', async (args, message) => {
  const result = await cli(args, { cwd: tree({ 'a.sb': '(version 1)(deny default)' }).root });
  expect(result).toMatchObject({ status: 2, stdout: '', stderr: expect.stringContaining(message) });
  expect(result.stderr).not.toContain('    at ');
});

test('doctor prints what capabilities() says', async () => {
  expect((await cli(['doctor'])).json()).toEqual(capabilities());
  const { stdout } = await cli(['doctor', '--table']);
  for (const [format, { enforceable }] of Object.entries(capabilities().formats)) {
    expect(stdout).toContain(`${enforceable ? '✓' : '✗'}  ${format}`);
  }
});

needs({ Linux: process.platform === 'linux', script: hasProgram('script') })(
  'a terminal gets a coloured table, unless told otherwise',
  async () => {
    const onTerminal = async (args, env = {}) => {
      const command = `'${process.execPath}' '${bin}' doctor ${args}`;
      const options = { program: ['script'], env: { PATH: process.env.PATH, TERM: 'xterm', ...env } };
      return (await cli(['-qec', command, '/dev/null'], options)).stdout;
    };
    expect(await onTerminal('')).toContain('\x1b[32m✓');
    expect(await onTerminal('', { NO_COLOR: '' })).toContain('\x1b[32m✓');
    expect(await onTerminal('', { NO_COLOR: '1' })).toContain('\n✓  command');
    expect(await onTerminal('', { TERM: 'dumb' })).toContain('\n✓  command');
    expect(JSON.parse(await onTerminal('--json')).platform).toBe('linux');
  },
);

test('only fuzz and diff load fast-check', async () => {
  const hooks = `export const resolve = (name, context, next) => name === 'fast-check' ? Promise.reject(new Error('loaded')) : next(name, context);`;
  const { root: cwd } = tree({
    'a.sb': '(version 1)(deny default)',
    'hooks.mjs': hooks,
    'register.mjs': "import { register } from 'node:module'; register('./hooks.mjs', import.meta.url);",
  });
  const options = { cwd, program: [process.execPath, '--import', './register.mjs', bin] };
  expect((await cli(['lint', 'a.sb'], options)).status).toBe(0);
  expect((await cli(['fuzz', 'a.sb'], options)).stderr).toContain('loaded');
});
