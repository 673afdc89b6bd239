import type { PolicyInput, SinglePolicy } from '../../../policy/formats.js';
import type { Edge, System } from '../../../policy/policy.js';
import { Stack } from '../../../policy/stack.js';
import type { RouteContext } from '../../../routes/route.js';
import { HostAliases } from '../scope/host-mounts.js';
import { Listings } from '../scope/listings.js';
import { Scopes } from '../scope/scopes.js';
import { Permissions } from './permissions.js';
import { findUnreachable } from './places.js';
import { Prover, type ProverContext } from './prover.js';

type Given = 'prober' | 'findings' | 'budget' | 'requirements' | 'roots' | 'excluded' | 'observe';

export interface ProverSettings extends Pick<ProverContext, Given> {
  readonly policy: PolicyInput;
  readonly stack: Stack;
  readonly system: System;
  readonly edges: readonly Edge[];
}

/** Walks what the requirements cover, and starts the sandbox. @throws FailedRun */
export async function startProver(settings: ProverSettings): Promise<Prover> {
  const { policy, stack, system, edges, prober, budget, excluded, requirements } = settings;
  const { disk } = system;
  const formats = stack.policies.map(({ format }) => format);
  const launched = formats.includes('command');
  const scopes = new Scopes({
    disk,
    listings: new Listings(),
    aliases: new HostAliases(disk),
    excluded,
    budget,
  });
  const walk = async (): Promise<void> => {
    for (const requirement of requirements) {
      for (const action of requirement.actions)
        await scopes.find(requirement, action, launched || formats.includes('landlock'));
    }
  };

  // A launcher may put placeholders on the host, which the walk must not see. Any other worker starts meanwhile.
  const starting = launched ? undefined : prober.start();
  const [walked] = await Promise.allSettled([walk(), starting]);
  if (walked.status === 'rejected') throw walked.reason;
  const model = await (starting ?? prober.start());
  const { mounts } = prober;
  const named = edges.flatMap((edge) =>
    edge.kind === 'path' ? (disk.locate(edge.path).entry?.path ?? []) : [],
  );
  return new Prover({
    ...settings,
    permissions: new Permissions({ stack, model, system, mounts, filters: loadFilters(policy, system) }),
    rulePaths: new Set(named),
    unreachable: findUnreachable(settings.roots),
    lowered: model.parts.some(({ lowered }) => lowered),
    disk,
    model,
    scopes,
    mounts,
  });
}

function loadFilters(policy: PolicyInput, system: System): RouteContext | undefined {
  const filters = ([policy].flat() as SinglePolicy[]).filter(({ format }) => format === 'seccomp');
  if (filters.length === 0) return undefined;
  const stack = new Stack(filters);
  return { stack, model: stack.model(system), system };
}
