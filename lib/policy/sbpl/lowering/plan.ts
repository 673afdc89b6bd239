import { FS, getAbiRights, NET, SCOPE, TCP, UDP } from '../../landlock/rights.js';
import type { PortGrant } from '../../landlock/ruleset.js';
import type { BpfLayer, Gap, Kernel } from '../../policy.js';
import { refuseCalls } from '../../seccomp/bpf.js';
import type { Judge } from '../decision/judge.js';
import { abstractSocket } from '../decision/model.js';
import { namedSubject, Subject } from '../decision/subject.js';
import { TARGET } from '../language/fields.js';
import { BIND, FORK, INBOUND, type Operation, OUTBOUND, SIGNAL } from '../language/operations.js';
import type { Profile } from '../language/profile.js';
import { type Bans, refusalsFor } from './calls.js';
import { type FilePlan, planFiles } from './file-plan.js';
import { abiGaps, operationGaps, sysctlGaps } from './gaps.js';
import type { Pace } from './pace.js';
import { grantPorts, type PortPlan, planPorts } from './ports.js';

/** All of a lowering that does not depend on the disk. */
export interface Lowering {
  readonly files: FilePlan;
  readonly handledFs: number;
  readonly handledNet: number;
  readonly scoped: number;
  readonly ports: readonly PortGrant[];
  readonly bans: Bans;
  readonly filter: BpfLayer | undefined;
  readonly gaps: readonly Gap[];
}

export async function planLowering(
  profile: Profile,
  judge: Judge,
  { landlockAbi, arch }: Kernel,
  pace: Pace,
): Promise<Lowering> {
  const known = getAbiRights(landlockAbi);
  const outcome = (asked: Operation, subject = new Subject()): string =>
    judge.decide(asked, subject.ofWorker()).outcome;
  const files = await planFiles(judge, pace);
  const ports = planPorts(judge);
  const abstractAllowed = outcome(OUTBOUND, abstractSocket()) === 'allow';
  const unixAllowed = abstractAllowed || (files.exact.possible & (FS.resolve_unix | FS.make_sock)) !== 0;
  const bans: Bans = {
    tcp: !(ports.granted & TCP),
    udp: !(ports.granted & UDP),
    unix: !unixAllowed && !(known.fs & FS.resolve_unix),
    bind: outcome(BIND) === 'deny',
    listen: outcome(INBOUND) === 'deny',
    fork: outcome(FORK) !== 'allow',
  };
  const signalAllowed = ['others', 'initproc'].every(
    (who) => outcome(SIGNAL, namedSubject(TARGET, who)) === 'allow',
  );
  const { exact, folded } = files;
  const fs = exact.refusedBeneath | folded.refusedBeneath | (exact.refusedHere('directory') & FS.read_dir);
  const scope = (abstractAllowed ? 0 : SCOPE.abstract_unix_socket) | (signalAllowed ? 0 : SCOPE.signal);
  const handledNet = ports.restricted & known.net;
  const scoped = scope & known.scope;
  const refusals = refusalsFor(bans, ports);
  const bannedNet =
    (bans.tcp ? TCP : 0) | (bans.udp ? UDP : 0) | (bans.bind ? NET.bind_tcp | NET.bind_udp : 0);
  const dropped = {
    fs: fs & ~known.fs & ~(bans.unix ? FS.resolve_unix : 0),
    net: ports.restricted & ~known.net & ~bannedNet,
    scope: scope & ~known.scope & ~(bans.unix ? SCOPE.abstract_unix_socket : 0),
  };
  return {
    files,
    // Once any layer of a stack handles a file right, a layer that does not grant `refer` forbids moves.
    handledFs: fs & known.fs || handledNet || scoped ? (fs | FS.refer) & known.fs : 0,
    handledNet,
    scoped,
    ports: grantPorts(ports, handledNet),
    bans,
    filter: refusals.length > 0 ? refuseCalls(refusals, arch) : undefined,
    gaps: [
      ...abiGaps(dropped, landlockAbi),
      ...portGaps(ports, bans, handledNet),
      ...(scoped & SCOPE.signal ? signalGaps(outcome(SIGNAL, namedSubject(TARGET, 'children'))) : []),
      ...sysctlGaps(judge),
      ...operationGaps(profile, judge, bans.listen),
    ],
  };
}

function portGaps({ byHost, granted, named, others }: PortPlan, bans: Bans, handled: number): Gap[] {
  const gaps: Gap[] = [];
  if (byHost) {
    const reason =
      'Landlock sees ports and not hosts, so what the profile says of localhost holds for every host';
    gaps.push({ operation: 'network*', reason });
  }
  const zeroAllowed = (named.get(0) ?? others) & NET.bind_udp;
  if (granted & NET.connect_send_udp && handled & NET.bind_udp && !zeroAllowed && !bans.bind) {
    gaps.push({ operation: BIND.name, reason: 'connecting over UDP binds port 0, so that bind is granted' });
  }
  return gaps;
}

function signalGaps(toChildren: string): Gap[] {
  const reason = 'Landlock always allows signals between the processes of one sandbox';
  return toChildren === 'allow' ? [] : [{ operation: SIGNAL.name, reason }];
}
