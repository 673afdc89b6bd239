import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type * as Explore from '../lib/explore/index.js';
import type { PolicyInput, Step } from '../lib/index.js';
import { corpus } from '../scripts/corpus.js';
import { type Contender, figure, heading, race } from './measure.js';
import { dist, library, makeLandlock, makeReads, makeWork, passing, run } from './workload.js';

const { probe } = library;
const work = makeWork(16);
const everything: PolicyInput = {
  format: 'landlock',
  config: { abi: 3, pathBeneath: [{ allowedAccess: ['abi.all'], parent: ['/'] }] },
};
const allowed = { expect: 'allow' } as const;

function realPolicies(): Record<string, Contender> {
  const reads = (turn: number): Step[] => work(turn).paths.map((path) => probe.read(path, allowed));
  const docker: PolicyInput = { format: 'seccomp', file: join(corpus, 'linux/seccomp/docker-default.json') };
  const gemini = (project: string): PolicyInput => {
    const others = ['TMP_DIR', 'CACHE_DIR', ...[0, 1, 2, 3, 4].map((index) => `INCLUDE_DIR_${index}`)];
    return {
      format: 'sbpl',
      file: join(corpus, 'sbpl/gemini-cli/sandbox-macos-permissive-open.sb'),
      params: {
        ...Object.fromEntries(others.map((name) => [name, '/dev/null'])),
        TARGET_DIR: join(project, 'open'),
        HOME_DIR: project,
      },
    };
  };
  return {
    "16 reads under gemini-cli's permissive-open": (turn) =>
      passing({ policy: gemini(work(0).project), probe_plan: reads(turn) }),
    'the same, with other params in each call': (turn) =>
      passing({ policy: gemini(work(turn).project), probe_plan: reads(turn) }),
    "16 reads under Docker's seccomp profile": (turn) => passing({ policy: docker, probe_plan: reads(turn) }),
    '16 system calls under it': () =>
      passing({
        policy: docker,
        probe_plan: Array.from({ length: 16 }, (_, index) => probe.syscall(index % 2 ? 'getpid' : 'keyctl')),
      }),
  };
}

/** What has no target, so that the worst of it can be seen. */
export async function benchFeatures(): Promise<void> {
  const { fuzz, diff }: typeof Explore = await import(join(dist, 'fuzz.js'));
  const times = await race(
    {
      ...(existsSync(corpus) ? realPolicies() : {}),
      'exec of /bin/true': () =>
        passing({ policy: everything, probe_plan: [probe.exec('/bin/true', allowed)] }),
      '/bin/true through execFile, with no sandbox': () => run('/bin/true'),
      '16 creates, with their removal': (turn) =>
        passing({
          policy: everything,
          probe_plan: work(turn).paths.map((path) => probe.create(`${path}.new`, allowed)),
        }),
      'predict, 16 reads under Landlock': (turn) =>
        library.predict(makeLandlock(work(turn)), makeReads(work(turn))),
      'fuzz, a tree of 256 files': (turn) =>
        fuzz(makeLandlock(work(turn)), {
          roots: [work(turn).project],
          mustDeny: [{ beneath: join(work(turn).project, 'shut'), actions: ['read'] }],
          seed: turn,
        }),
      'diff, on the same': (turn) =>
        diff(makeLandlock(work(turn)), everything, { roots: [work(turn).project] }),
    },
    { rounds: 5 },
  );
  heading('Other work');
  for (const [label, time] of Object.entries(times)) figure(label, time);
}
