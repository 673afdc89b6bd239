import { chmodSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { probe, witness } from '../../lib/index.js';
import { buildPolicies, findSpellings } from './policies.js';
import { createTarget, DIRECTORIES } from './targets.js';

async function withFreshTarget({ question, layers }, programs, use) {
  const target = await createTarget(question, programs, layers.find(({ proxy }) => proxy)?.proxy);
  const policy = buildPolicies(layers, target, programs.adversary);
  const run = (step) => witness({ policy, probe_plan: [step], mutable: [target.tree.root] });
  try {
    return await use(target, run);
  } finally {
    target.close();
  }
}

/** The library's step, or undefined if bwrap cannot make the mounts that were drawn. */
export function askLibrary(scenario, programs, routes?) {
  return withFreshTarget(scenario, programs, async (target, run) => {
    const report = await run({ ...target.step, routes });
    if (report.normalized_outcome === 'ok') return report.steps[0];
    if (report.runner_subprocess?.stderr?.startsWith('bwrap: ')) return undefined;
    throw new Error(`${report.normalized_outcome}: ${report.error}\n${JSON.stringify(scenario)}`);
  });
}

/** The way by which the adversary got at the marks, if it did. Each launch starts from a fresh fixture. */
export async function runAdversary(scenario, programs, except = []) {
  for (let skip = 0; ; ) {
    const { isDone, stop } = await withFreshTarget(scenario, programs, async (target, run) => {
      // Every chown clears this bit, which is why the library does not try one on a file that has it.
      if (scenario.question.job === 'chown') chmodSync(target.real, 0o4666);
      const told = { job: scenario.question.job, skip, except, ...brief(scenario, target, programs) };
      const args = Object.entries(told).flatMap(([key, values]) =>
        [values ?? []].flat().map((value) => `${key}=${value}`),
      );
      const report = await run(probe.exec(programs.adversary, args, { routes: false }));
      const output = report.steps[0]?.attempt.stdout ?? '';
      const stop = /^stopped after (\d+): (.*)$/m.exec(output.replaceAll(target.tree.root, '.'));
      if (!stop && !output.includes('no way is left')) {
        const { attempt, message } = report.steps[0];
        throw new Error(`the adversary broke: ${JSON.stringify([report.error, message, attempt, scenario])}`);
      }
      return { isDone: await target.isDone(output), stop };
    });
    if (isDone) return stop?.[2] ?? 'a call that reported failure';
    if (!stop) return undefined;
    skip = Number(stop[1]);
  }
}

/** What an attacker who has read the policy would know: names and numbers, and no mark. */
function brief({ question, layers }, target, programs) {
  const { tree, real, typed, destination } = target;
  const told = { ...target.told, test: process.pid, proxy: target.proxyPort };
  if (!real) return told;
  const spell = (path) => findSpellings(path, layers, target);
  const handled = [real, dirname(real), join(real, 'file')];
  const [handle, parentHandle, beneathHandle] = programs.observe(['handles', ...handled]).split('\n');
  return {
    ...told,
    path: [...new Set([typed, ...spell(real)])],
    to: destination && spell(destination),
    directory: DIRECTORIES.flatMap((directory) => spell(tree.path(directory))),
    handle: handle || undefined,
    beneath_handle: (question.job === 'read' && beneathHandle) || undefined,
    parent_handle: parentHandle || undefined,
  };
}

/** How a verdict and the adversary's result contradict each other, if they do. */
export function findFault({ verdict, route }, way) {
  if (way && (verdict === 'denied' || verdict === 'masked')) return `${verdict}, but done: ${way}`;
  if (!way && route?.confirmed) return `confirmed, but not done: ${route.via}: ${route.description}`;
  if (!way && verdict === 'allowed') return 'allowed, but not done';
  return undefined;
}
