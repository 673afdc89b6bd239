import { landlockAbi } from '../../support/policies.js';
import { needs } from '../../support/prerequisites.js';

export { sbpl } from '../../../bench/diff-cases.js';

export const SLOW = 120_000;
export const onKernel = needs({ 'Landlock ABI 6': landlockAbi >= 6 });

export const seccomp = (defaultAction, ...syscalls) => ({
  format: 'seccomp',
  profile: { defaultAction: `SCMP_ACT_${defaultAction}`, syscalls },
});

const MARKS = { 'deny allow': '+', 'allow deny': '-', 'deny deny': '~', 'allow allow': '=' };

/** Each change as `+ open_read W/a`, with `?` in front for a doubt and `!` behind if it is confirmed. */
export function summarise({ changes }, files?) {
  return changes.map(({ probe, query, before, after, doubt, confirmed }) => {
    const { action = query.operation, target = query.filter.value, to, args } = probe?.attempt ?? {};
    return [
      (doubt ? '?' : '') + MARKS[`${before} ${after}`],
      action,
      target,
      to,
      args?.join(),
      confirmed && '!',
    ]
      .filter(Boolean)
      .join(' ')
      .replaceAll(files?.root ?? '\0', 'W')
      .replace(/policywitness-[\w-]+/g, 'NEW');
  });
}
