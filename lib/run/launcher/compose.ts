import { accessSync, constants, statSync } from 'node:fs';
import { join } from 'node:path';
import type { Launcher } from '../../policy/policy.js';
import { absolute } from '../../support/paths.js';
import { RunError } from '../failure.js';
import type { Launch } from '../worker/setup.js';

const SHELL = '/bin/sh';

export function shellQuote(argv: readonly string[]): string {
  return argv
    .map((word) => (/^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`))
    .join(' ');
}

/** Nests launchers around the worker, the first one outermost. @throws RunError */
export async function composeLaunch(
  launchers: readonly Launcher[],
  worker: readonly string[],
): Promise<Omit<Launch, 'outerLayers'>> {
  let argv = worker;
  for (const [depth, launcher] of [...launchers.entries()].reverse()) {
    argv = launcher.argv ? [...launcher.argv, ...argv] : [SHELL, '-c', await callWrap(launcher, argv)];
    if (depth > 0) argv = applySetting(launcher, argv);
  }
  const { cwd, env: changes } = launchers[0] as Launcher;
  const env = { ...process.env, ...changes };
  return {
    executable: findProgram(argv[0] as string, env.PATH ?? '/usr/bin:/bin', cwd),
    argv,
    env: new Map(
      Object.entries(env).filter((entry): entry is [string, string] => typeof entry[1] === 'string'),
    ),
    cwd,
  };
}

async function callWrap({ wrap }: Launcher, argv: readonly string[]): Promise<string> {
  let command: unknown;
  try {
    command = await wrap?.(shellQuote(argv));
  } catch (error) {
    throw new RunError(
      'worker_spawn_failed',
      `the policy's wrap function threw: ${(error as Error | null)?.message ?? error}`,
    );
  }
  if (typeof command === 'string' && !command.includes('\0')) return command;
  throw new RunError(
    'worker_spawn_failed',
    "the policy's wrap function must return a shell command, without NUL bytes",
  );
}

/** An inner launcher is started by the outer one, so its directory and variables are set on the way. */
function applySetting({ cwd, env = {} }: Launcher, argv: readonly string[]): readonly string[] {
  const steps = Object.entries(env).map(([name, value]) =>
    shellQuote(typeof value === 'string' ? ['export', `${name}=${value}`] : ['unset', name]),
  );
  if (cwd !== undefined) steps.push(shellQuote(['cd', cwd]));
  return steps.length ? [SHELL, '-c', `${steps.join(' && ')} && exec "$@"`, 'sh', ...argv] : argv;
}

function findProgram(name: string, searchPath: string, cwd: string | undefined): string {
  if (name.includes('/')) return name;
  for (const directory of searchPath.split(':')) {
    try {
      const candidate = absolute(join(directory, name), cwd);
      if (!statSync(candidate, { throwIfNoEntry: false })?.isFile()) continue;
      accessSync(candidate, constants.X_OK);
      return candidate;
    } catch {
      // As in a shell, the search goes on past what cannot be used.
    }
  }
  throw new RunError('worker_spawn_failed', `the launcher ${name} was not found in PATH (ENOENT)`);
}
