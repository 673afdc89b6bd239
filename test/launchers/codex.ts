import { tree } from '../support/policies.js';
import { hasProgram, needs } from '../support/prerequisites.js';
import { isRoot } from './bwrap.js';

const { POLICYWITNESS_CODEX: program } = process.env;

export const withCodex = needs({ POLICYWITNESS_CODEX: program, unshare: hasProgram('unshare') });

/**
 * Codex's sandbox, in an empty network namespace so that Codex itself reaches nothing. `filesystem` maps paths to
 * `read`, `write` or `deny`. The built-in `:workspace` is not used, since it puts mount points in /tmp itself.
 */
export function codex({ cwd, env = {}, filesystem = { [cwd]: 'write' } }) {
  const rules = Object.entries({ ':root': 'read', ...filesystem }).map(
    ([path, access]) => `${JSON.stringify(path)} = "${access}"`,
  );
  const config = ['default_permissions = "test"', '[permissions.test.filesystem]', ...rules].join('\n');
  const scratch = tree({ 'home/config.toml': config, tmp: {} });
  const offline = ['unshare', '--net', ...(isRoot ? [] : ['--map-current-user'])];
  return {
    format: 'command',
    argv: [...offline, program, 'sandbox', '-P', 'test', '--'],
    cwd,
    env: { CODEX_HOME: scratch.path('home'), TMPDIR: scratch.path('tmp'), ...env },
  };
}
