import * as v from 'valibot';
import { closedObject } from '../../support/issues.js';
import { absolute } from '../../support/paths.js';
import { RequestError } from '../../support/request-error.js';
import { list, optional, path, table, text } from '../../support/schema.js';
import type { FormatDefinition } from '../format.js';
import { loadCommand } from './index.js';

/** A launcher, such as bwrap, srt or sandbox-exec, that sets the sandbox up itself. */
export interface CommandPolicy {
  /** The format's name. */
  format: 'command';
  /** The launcher and its arguments. The worker's command line is appended. Give this or `wrap`. */
  argv?: readonly string[] | undefined;
  /** Turns the worker's shell-quoted command line into the shell command that runs it sandboxed. */
  wrap?: ((command: string) => string | Promise<string>) | undefined;
  /** The launcher's working directory, where relative targets start. */
  cwd?: string | undefined;
  /** Added to this process's environment for the launcher. `null` removes a variable. */
  env?: Readonly<Record<string, string | null | undefined>> | undefined;
}

export const command: FormatDefinition<CommandPolicy> = {
  schema: closedObject({
    format: v.literal('command'),
    argv: optional(list(text, 65_536, 'arguments')),
    wrap: optional(
      v.custom<NonNullable<CommandPolicy['wrap']>>(
        (input) => typeof input === 'function',
        'must be a function',
      ),
    ),
    cwd: optional(path),
    env: optional(table(v.nullish(text), 65_536, 'variables')),
  }),
  sample: { format: 'command', argv: ['env'] },
  load({ argv, wrap, cwd, env }) {
    if (argv && wrap) throw new RequestError(['wrap'], 'cannot be given together with argv');
    if (!wrap && !argv?.[0])
      throw new RequestError(['argv'], 'a command policy needs an argv that names a launcher, or wrap');
    return loadCommand({ argv, wrap, cwd: cwd === undefined ? undefined : absolute(cwd), env });
  },
  anchor: (input, directory) => ({ ...input, cwd: absolute(input.cwd ?? '.', directory) }),
  workingDirectory: (input) => input.cwd,
};
