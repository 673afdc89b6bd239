import type { Protocol } from '../../../specimen/access.js';
import { NET } from '../../landlock/rights.js';
import type { PortGrant } from '../../landlock/ruleset.js';
import type { Judge } from '../decision/judge.js';
import { addressSubject } from '../decision/subject.js';
import { listLeaves } from '../language/filter.js';
import { BIND, type Operation, OUTBOUND } from '../language/operations.js';
import { LOWERED } from './files.js';

const PORTS = 65_536;
/** Stands for every port that no filter names. */
const OTHER_PORT = -1;

const RIGHTS: readonly (readonly [number, Operation, Protocol])[] = [
  [NET.connect_tcp, OUTBOUND, 'tcp'],
  [NET.bind_tcp, BIND, 'tcp'],
  [NET.connect_send_udp, OUTBOUND, 'udp'],
  [NET.bind_udp, BIND, 'udp'],
];

/** What a profile allows of each port, as Landlock rights. */
export interface PortPlan {
  readonly named: ReadonlyMap<number, number>;
  readonly others: number;
  /** Refused on some port. */
  readonly restricted: number;
  /** Allowed on some port. */
  readonly granted: number;
  /** Allowed on some port for localhost and not for other hosts, or the reverse. */
  readonly byHost: number;
}

/** Landlock sees no addresses, so a port is judged for localhost, which is where tests listen. */
export function planPorts(judge: Judge): PortPlan {
  const allowed = (port: number, localhost: boolean): number =>
    RIGHTS.reduce((rights, [right, asked, protocol]) => {
      const side = asked === BIND ? 'local' : 'remote';
      const allows = (family: 4 | 6): boolean =>
        judge.decide(asked, addressSubject({ side, protocol, family, localhost, port }).ofWorker())
          .outcome === 'allow';
      return allows(4) && allows(6) ? rights | right : rights;
    }, 0);
  const leaves = [BIND, OUTBOUND]
    .flatMap((each) => judge.bearingOn(each))
    .flatMap(({ filter }) => listLeaves(filter));
  const ports = new Set(leaves.flatMap((leaf) => (leaf.kind === 'address' ? (leaf.port ?? []) : [])));
  const named = new Map(Array.from(ports, (port) => [port, allowed(port, true)]));
  const others = allowed(OTHER_PORT, true);
  const plan = { named, others, restricted: 0, granted: 0, byHost: 0 };
  for (const [port, rights] of [...named, [OTHER_PORT, others] as const]) {
    plan.restricted |= ~rights & RIGHTS.reduce((all, [right]) => all | right, 0);
    plan.granted |= rights;
    plan.byHost |= rights ^ allowed(port, false);
  }
  return plan;
}

/** Landlock has no ranges, so "all but one" takes a rule for each of the other ports. */
export function grantPorts({ named, others, granted }: PortPlan, handled: number): PortGrant[] {
  // Connecting a UDP socket binds it to a port of the kernel's choice, which Landlock counts as port 0.
  const implicit = granted & NET.connect_send_udp ? NET.bind_udp : 0;
  const ports =
    others & handled ? Array.from({ length: PORTS }, (_, port) => port) : [...new Set([0, ...named.keys()])];
  return ports
    .map((port) => ({
      port,
      access: ((named.get(port) ?? others) | (port === 0 ? implicit : 0)) & handled,
      rule: LOWERED,
    }))
    .filter(({ access }) => access !== 0);
}
