import { PolicyError, SandboxUnavailable } from '../policy/errors.js';
import type { Model, System } from '../policy/policy.js';
import type { Stack } from '../policy/stack.js';
import type { StepReport } from '../report/types.js';
import { loadStack } from '../run/predict.js';
import { currentSystem } from '../run/system.js';
import type { Access } from '../specimen/access.js';
import { DEFAULT_EXEC_TIMEOUT_MS } from '../specimen/attempts.js';
import type { PolicyInput } from '../specimen/types.js';
import { RequestError } from '../support/request-error.js';
import { observedOf } from './causes.js';
import { type Answer, changesOf, type Difference } from './changes.js';
import { fileTrials } from './file-trials.js';
import { isWellFormed } from './harm.js';
import { FailedRun, Lab, type Results } from './lab.js';
import { acceptDiffOptions } from './options.js';
import { Session } from './session.js';
import { isKernelTree, Survey } from './survey.js';
import { systemTrials } from './system-trials.js';
import { changedNames, distinct, pathsOf, single, type Trial } from './trial.js';
import type { DiffOptions, DiffResult } from './types.js';

const CHUNK = 2000;
/** From the range that is reserved for documentation. It is only ever put to a model. */
const ELSEWHERE = '192.0.2.1';

/**
 * What a change to a policy really allows and denies: a short list of probes, newly allowed first, each
 * confirmed by the kernel where this host can. The two policies may be of any formats.
 *
 * It changes things only beneath `mutable`, and undoes every change.
 *
 * @throws TypeError for malformed input, PolicyError for a policy that does not compile, an Error if a run
 * fails, and the signal's reason.
 */
export async function diff(
  before: PolicyInput,
  after: PolicyInput,
  options: DiffOptions = {},
): Promise<DiffResult> {
  const accepted = acceptDiffOptions(options);
  const [old, current] = [new Side('before', before), new Side('after', after)];
  const session = new Session(accepted);
  const differences: Difference[] = [];
  const limits: string[] = [];
  let survey: Survey | undefined;
  let lab: Lab | undefined;
  let compared = 0;

  const finished = await session.run(async () => {
    const system = currentSystem();
    const roots = [...accepted.roots, ...accepted.mutable];
    const formats = [old, current].flatMap(({ stack }) => stack.policies.map(({ format }) => format));
    survey = new Survey(system.disk, roots, [...old.stack.edges(system), ...current.stack.edges(system)]);
    lab = new Lab(system.disk, accepted.mutable, session.signal);
    limits.push(...survey.limits, ...(await old.prepare(system)), ...(await current.prepare(system)));
    if (formats.includes('command')) limits.push(launcherLimit(roots, accepted.mutable));

    const trials = trialsOf(survey, systemTrials(survey.edges, formats));
    for (let start = 0; start < trials.length; start += CHUNK) {
      await session.checkpoint(`diff: ${start} of ${trials.length} probes`);
      const chunk = trials.slice(start, start + CHUNK);
      // Where both models agree, nothing on disk is changed, and no process is forked for a system call.
      const attempted = chunk.filter((trial) => {
        if (changedNames(trial).length === 0 && trial.access.action !== 'syscall') return true;
        const predicted = old.answer(trial.access)?.outcome;
        return predicted === undefined || predicted !== current.answer(trial.access)?.outcome;
      });
      const [first, second] = [await old.run(lab, attempted), await current.run(lab, attempted)];
      for (const trial of chunk) {
        const was = old.answer(trial.access, first.get(trial)?.[0]);
        const is = current.answer(trial.access, second.get(trial)?.[0]);
        if (!was || !is) continue;
        compared++;
        if (was.outcome !== is.outcome) differences.push({ trial, before: was, after: is });
      }
    }
  });
  limits.push(...(lab?.limits ?? []));
  if (!finished) limits.push(`the time budget of ${accepted.timeoutMs} ms ended the comparison`);
  return { changes: survey ? changesOf(differences, survey) : [], compared, limits, timedOut: !finished };
}

function launcherLimit(roots: readonly string[], mutable: readonly string[]): string {
  const cause = 'a launcher has no rules to predict from, so';
  if (roots.length === 0) return `${cause} without roots no file was compared`;
  const extent = mutable.length ? 'compared only beneath' : 'not compared without';
  return `${cause} what adds, moves or removes entries was ${extent} mutable`;
}

/** Single probes, including those that must never be attempted, which the models still answer. */
function trialsOf(survey: Survey, system: readonly Trial[]): Trial[] {
  const files = fileTrials(survey, ['/']).map((trial): Trial => {
    const [first, ...rest] = trial.setup;
    const path = first && pathsOf(first)[0];
    // A stand-in at a path that a rule names would bring a dead rule to life.
    if (!path || rest.length || survey.focus.has(path)) return single(trial.access);
    return {
      setup: [],
      access: trial.access,
      given: { path, type: first.action === 'mkdir' ? 'directory' : 'file' },
    };
  });
  const programs = [...survey.entries.values()].flatMap((entry) => {
    if (entry.type === 'directory')
      return survey.childrenOf(entry).find(({ type }) => type === 'file')?.path ?? [];
    return entry.type === 'file' && survey.focus.has(entry.path) && !isKernelTree(entry.path)
      ? entry.path
      : [];
  });
  const missing = [...survey.focus].filter((path) => !survey.entries.has(path));
  const predicted = [
    ...[...programs, ...missing].map(execOf),
    ...missing.map((path): Access => ({ action: 'connectUnix', path })),
    ...system.flatMap(({ access }) => (access.action === 'connect' ? { ...access, host: ELSEWHERE } : [])),
  ];
  return distinct([...files, ...system, ...predicted.map(single)]).filter(({ access }) =>
    isWellFormed(access),
  );
}

function execOf(path: string): Access {
  return {
    action: 'exec',
    path,
    args: [],
    env: {},
    cwd: undefined,
    exitCode: 0,
    timeoutMs: DEFAULT_EXEC_TIMEOUT_MS,
  };
}

/** One of the two policies. */
class Side {
  readonly stack: Stack;
  readonly #name: string;
  readonly #policy: PolicyInput;
  #model: Model | undefined;
  #enforceable = true;

  constructor(name: string, policy: PolicyInput) {
    this.#name = name;
    this.#policy = policy;
    try {
      this.stack = loadStack(policy);
    } catch (error) {
      if (error instanceof RequestError) throw new RequestError([name, ...error.path.slice(1)], error.reason);
      if (error instanceof PolicyError) error.message = `${name}: ${error.message}`;
      throw error;
    }
  }

  /** Takes the model that `witness` uses, in which SBPL judges this host's paths as Landlock does. Gives limits. */
  async prepare(system: System): Promise<string[]> {
    try {
      this.#model = await this.stack.enforce(system);
      return [];
    } catch (error) {
      if (!(error instanceof SandboxUnavailable)) throw error;
      this.#model = this.stack.model(system);
      this.#enforceable = false;
      return [`${this.#name} is only predicted: ${error.message}`];
    }
  }

  /** A run that fails must not read as a policy that changed nothing. */
  async run(lab: Lab, trials: readonly Trial[]): Promise<Results> {
    try {
      return await lab.run(this.#policy, this.#enforceable ? trials : []);
    } catch (error) {
      if (error instanceof FailedRun) error.message = `${this.#name}: ${error.outcome}: ${error.message}`;
      throw error;
    }
  }

  /** The kernel's word outranks the model's. */
  answer(access: Access, step?: StepReport): Answer | undefined {
    const observed = observedOf(step);
    const decision = this.#model?.predict(access);
    const predicted = decision?.outcome === 'unknown' ? undefined : decision;
    const outcome = observed ?? predicted?.outcome;
    const rule = predicted && predicted.outcome === outcome ? predicted.rule : null;
    return outcome && { outcome, rule, observed: observed !== undefined };
  }
}
