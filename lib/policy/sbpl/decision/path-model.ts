import type { EntryType } from '../../disk.js';
import type { Decision, Rule } from '../../policy.js';
import type { Field } from '../language/fields.js';
import { type Operation, READ_METADATA } from '../language/operations.js';
import { shortSpelling } from '../paths.js';
import { decide, withCause } from './decisions.js';
import type { ResolvedPath, SbplHost } from './hosts.js';
import { isStatement, type Judge } from './judge.js';
import { match } from './match.js';
import { pathSubject, type Subject } from './subject.js';

/** A profile's answers on paths: through links, and in each way in which a path can be spelt. */
export class PathModel {
  readonly #judge: Judge;
  readonly #host: SbplHost;

  constructor(judge: Judge, host: SbplHost) {
    this.#judge = judge;
    this.#host = host;
  }

  /** The operation on the object itself, and the reading of each link on the way to it. */
  reach(
    asked: Operation,
    { path, type, links }: ResolvedPath,
    presumed?: EntryType,
    unnamed?: Field,
  ): Decision {
    let decision = this.decide(asked, path, type ?? presumed, unnamed);
    for (const link of links) {
      if (decision.outcome === 'deny') break;
      const crossing = this.decide(READ_METADATA, link, 'symlink');
      if (crossing.outcome !== 'allow' && crossing.outcome !== decision.outcome) {
        const cause = `crossing the link ${shortSpelling(link) ?? link} needs file-read-metadata on it`;
        decision = flagged(withCause(crossing, cause), decision.deadRule);
      }
      decision = flagged(decision, crossing.deadRule);
    }
    return decision;
  }

  /** The operation on a resolved path. */
  decide(asked: Operation, path: string, type: EntryType | undefined, unnamed?: Field): Decision {
    const onMac = this.#describe([path], true, type, unnamed);
    const decision = this.#decideInAnyCase(asked, path, onMac);
    for (const other of this.#judge.respell(path)) {
      if (decision.outcome === 'unknown') break;
      const respelt = this.#decideInAnyCase(asked, other, this.#describe([other], true, type, unnamed));
      if (respelt.outcome === decision.outcome) continue;
      return {
        outcome: 'unknown',
        cause: `a rule spells the accents of ${path} in another Unicode form (NFC or NFD), which is the same file on a Mac`,
      };
    }
    const short = this.#host.flagsDeadRules ? shortSpelling(path) : undefined;
    if (short === undefined) return decision;
    const asMeant = this.#describe([path, short], true, type, unnamed);
    return flagged(decision, this.#findDeadRule(asked, decision, onMac, asMeant));
  }

  #decideInAnyCase(asked: Operation, path: string, onMac: Subject): Decision {
    const decision = decide(this.#judge, asked, onMac);
    if (!this.#host.caseSensitive) return decision;
    const here = decide(this.#judge, asked, this.#describe([path], false, onMac.type, onMac.unnamed));
    if (here.outcome === decision.outcome) return here;
    return {
      outcome: 'unknown',
      cause: `a rule matches ${shortSpelling(path) ?? path} only if case is ignored, as it is on a Mac but not here`,
    };
  }

  /** The rule by which the answer would change, if filters also matched the path without its /private. */
  #findDeadRule(asked: Operation, { outcome }: Decision, onMac: Subject, asMeant: Subject): Rule | undefined {
    const meant = this.#judge.decide(asked, asMeant);
    if (meant.outcome === outcome) return undefined;
    const actual = this.#judge.decide(asked, onMac);
    if (meant.outcome === actual.outcome) return undefined;
    const suspects = [...[meant, actual].filter(isStatement), ...this.#judge.bearingOn(asked)];
    return suspects.find(
      ({ filter }) => filter && match(filter, asked, onMac) !== match(filter, asked, asMeant),
    )?.rule;
  }

  #describe(spellings: string[], folded: boolean, type: EntryType | undefined, unnamed?: Field): Subject {
    const subject = pathSubject(spellings, folded, type).ofWorker(this.#host.worker);
    subject.unnamed = unnamed;
    return subject;
  }
}

function flagged(decision: Decision, deadRule: Rule | undefined): Decision {
  return deadRule && !decision.deadRule ? { ...decision, deadRule } : decision;
}
