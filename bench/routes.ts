// What routes add to a denied step. Run `npm run build` first.
import type { PolicyInput, Step, WitnessOptions } from '../lib/index.js';
import { figure, heading, race, ratio } from './measure.js';
import { library } from './workload.js';

const { fixture, probe, witness } = library;

const names = Array.from({ length: 1000 }, (_, index) => `file-${index}`);
const home = fixture({ work: {}, shut: Object.fromEntries(names.map((name) => [name, 'x'])) });
const [work, shut] = [home.path('work'), home.path('shut')];

const POLICIES: Record<string, PolicyInput> = {
  Landlock: {
    format: 'landlock',
    config: { abi: 5, pathBeneath: [{ allowedAccess: ['abi.all'], parent: [work] }] },
  },
  SBPL: { format: 'sbpl', sbpl_source: `(version 1) (deny default) (allow file* (subpath "${work}"))` },
  seccomp: { format: 'seccomp', profile: { defaultAction: 'SCMP_ACT_ERRNO' } },
  bwrap: {
    format: 'command',
    argv: [
      'bwrap',
      '--unshare-user',
      '--cap-drop',
      'ALL',
      '--ro-bind',
      '/',
      '/',
      '--tmpfs',
      shut,
      '--remount-ro',
      shut,
    ],
  },
};

for (const count of [1, 100, 1000]) {
  heading(`${count} denied steps`);
  for (const [name, policy] of Object.entries(POLICIES)) {
    const time = (build: (path: string, options: { expect: 'deny' }) => Step, options?: WitnessOptions) => {
      const probe_plan = names.slice(0, count).map((file) => build(`${shut}/${file}`, { expect: 'deny' }));
      return async (): Promise<void> => {
        const report = await witness({ policy, probe_plan }, options);
        if (!report.passed) throw new Error(`under ${name}, the steps are not all denied`);
      };
    };
    const { bare, read, write } = await race(
      { bare: time(probe.read, { routes: false }), read: time(probe.read), write: time(probe.write) },
      { rounds: 5 },
    );
    figure(`${name}: reads, with routes: false`, bare);
    figure(`${name}: reads`, read);
    ratio(`${name}: writes, against reads`, write / read, 'at most', 3);
  }
}
