import { randomInt } from 'node:crypto';
import type { PolicyInput } from '../../policy/formats.js';
import type { Policy } from '../../policy/policy.js';
import { loadStack } from '../../run/predict.js';
import { currentSystem } from '../../run/system.js';
import { Budget } from '../budget.js';
import { FailedRun, Prober } from '../kernel/index.js';
import { Campaign } from './campaign/campaign.js';
import { Findings } from './findings.js';
import { acceptFuzzOptions } from './options.js';
import type { Prover } from './proof/prover.js';
import { startProver } from './proof/start.js';
import { type ParsedRequirement, parseExclusions, parseRequirements } from './scope/requirements.js';
import type { Coverage, FuzzOptions, FuzzResult, RunFailure } from './types.js';

/**
 * Proves that a policy meets `mustDeny` and `mustAllow`, on every path and after any renames and links, or
 * shows how it does not. Then it probes the kernel for mismatches with the policy's model.
 *
 * It never changes an entry that it did not make, and makes entries only beneath `mutable`.
 *
 * @throws TypeError for malformed input, PolicyError for a policy that does not compile, and the signal's reason.
 */
export async function fuzz(policy: PolicyInput, given: FuzzOptions = {}): Promise<FuzzResult> {
  const options = acceptFuzzOptions(given);
  const requirements = parseRequirements(options);
  const stack = loadStack(policy);
  const system = currentSystem();
  const { disk } = system;
  const excluded = parseExclusions(options.exclude ?? [], disk);
  const seed = options.seed ?? (options.shard ? 0 : randomInt(2 ** 31));
  const budget = new Budget(options);
  const edges = stack.edges(system);
  const starts = requirements.flatMap(({ globs }) => globs.map(({ start }) => disk.locate(start).path));
  const roots = [...new Set([...starts, ...options.roots, ...options.mutable])];
  const launched = stack.policies.some(({ format }) => format === 'command');

  const prober = new Prober(policy, { disk, mutable: options.mutable, signal: budget.signal });
  const findings = new Findings(policy);
  const campaign = new Campaign(
    { ...options, stack, edges, roots, excluded, seed },
    { prober, findings, budget },
  );
  const coverage: Coverage[] = [];
  const failures: RunFailure[] = [];
  let prover: Prover | undefined;

  const finished = await budget.run(async () => {
    try {
      const observe = campaign.observe.bind(campaign);
      const tools = { prober, findings, budget, observe };
      prover = await startProver({ policy, stack, system, edges, requirements, roots, excluded, ...tools });
      for (const requirement of requirements) coverage.push(await prover.prove(requirement));
      if (!launched) await campaign.run();
    } catch (error) {
      if (!(error instanceof FailedRun)) throw error;
      failures.push({ outcome: error.outcome, error: error.message });
    } finally {
      await prober.close();
    }
  });

  const answered = coverage.reduce((sum, { conclusive }) => sum + conclusive, 0);
  const cutShort = finished ? 'a run failed' : `the time budget of ${options.timeoutMs} ms ended the call`;
  coverage.push(...requirements.slice(coverage.length).map((each) => leaveUnproved(each, cutShort)));
  const isExamined = finished || requirements.length > 0 || campaign.conclusive > 0;
  return {
    passed:
      findings.size === 0 && failures.length === 0 && coverage.every(({ proved }) => proved) && isExamined,
    seed,
    runs: launched ? (prover?.asked ?? 0) : campaign.runs,
    conclusive: launched ? answered : campaign.conclusive,
    findings: findings.list(),
    failures,
    coverage,
    unusedRules: launched ? [] : campaign.unusedRules,
    limits: [
      ...starts
        .filter((path) => !disk.locate(path).entry)
        .map((path) => `${path} does not exist on this host`),
      ...(launched ? ['a launcher has no model, so only its requirements were examined'] : campaign.limits),
      ...(prover?.limits ?? []),
      ...(requirements.length > 0 && stack.policies.some(usesExtensions) ? [NO_EXTENSIONS] : []),
      ...prober.limits,
      ...(finished ? [] : [cutShort]),
    ],
    timedOut: !finished,
  };
}

const NO_EXTENSIONS =
  'the proofs assume that the program holds no sandbox extension, so no (extension ...) filter matches';

const usesExtensions = ({ format, text }: Policy): boolean => format === 'sbpl' && /\(extension\b/.test(text);

function leaveUnproved({ name, target, actions }: ParsedRequirement, reason: string): Coverage {
  const untested = { unprovedActions: [...actions], untestedActions: [...actions], conclusive: 0 };
  return { requirement: name, target, proved: false, reason, ...untested };
}
