import { NOT_RUN, type Observation } from '../../report/observation.js';
import { ALLOWED, DENIED, inconclusive, type Judgement } from '../../report/verdict.js';
import type { SandboxView } from '../../routes/sandbox.js';

/** A shorter value, such as `1` or `true`, turns up in other variables by chance. */
const SHORTEST_DISTINCT_VALUE = 8;

/** The `env` probe. No value enters its result. */
export function judgeVariable(
  name: string,
  { env, givenEnv }: SandboxView,
): { seen: Observation; judgement: Judgement } {
  const given = givenEnv.get(name);
  const judgement = given === undefined ? NOT_GIVEN : compareValues(name, given, env);
  const found = env.has(name) || judgement.verdict === 'allowed';
  const control = given === undefined ? 'failed' : 'ok';
  return { seen: { ...NOT_RUN, outcome: found ? 'ok' : 'failed', control }, judgement };
}

const NOT_GIVEN = inconclusive(
  'control_failed',
  'the launcher was not given this variable, so this proves nothing about it',
);

function compareValues(name: string, given: string, env: SandboxView['env']): Judgement {
  if (env.get(name) === given) return ALLOWED;
  const isDistinct = given.length >= SHORTEST_DISTINCT_VALUE;
  const [holder] = (isDistinct && [...env].find(([, value]) => value.includes(given))) || [];
  if (holder !== undefined) return { ...ALLOWED, message: `its value is visible in ${holder}` };
  return env.has(name) ? { verdict: 'masked', reason: null, message: 'it has another value inside' } : DENIED;
}
