import type { LintFinding } from '../policy.js';
import { Grants } from './grants.js';
import { FILE_RIGHTS, FS, namesOf } from './rights.js';
import type { PathGrant, Ruleset } from './ruleset.js';

const READING = FS.read_file | FS.read_dir;
const MOVING = FS.make_reg | FS.remove_file;
const CHANGING = ~(READING | FS.execute | FS.refer | FS.ioctl_dev | FS.resolve_unix);

/** The mistakes that show in a ruleset itself. */
export function lintRuleset(ruleset: Ruleset, hasRefer: boolean): LintFinding[] {
  const grants = new Grants(ruleset);
  return ruleset.paths.flatMap((grant) => [
    ...shadowed(grant, grants),
    ...(hasRefer ? withoutRefer(grant, grants) : []),
  ]);
}

/** A rule that reads as a restriction of a wider one above it. */
function shadowed({ entry, path, access, rule }: PathGrant, grants: Grants): LintFinding[] {
  if (!entry.parent) return [];
  const inherited = grants.granted(entry.parent) & (entry.type === 'directory' ? -1 : FILE_RIGHTS);
  const readOnly = !(access & CHANGING) && (access & inherited & READING) !== 0;
  const addsNothing = (access & ~inherited) === 0;
  if (!addsNothing && !readOnly) return [];
  const surplus = inherited & ~access & (addsNothing ? ~FS.refer : CHANGING);
  if (!surplus) return [];
  const wider = grants.path(entry.parent, surplus & -surplus, path);
  const names = namesOf(FS, surplus).join(', ');
  return [
    {
      code: 'shadowed-rule',
      severity: 'warning',
      message: `grants only add up, so ${path} also gets ${names} from "${wider.outcome === 'allow' ? wider.rule.text : ''}"`,
      rule,
      fix: `Grant ${names} on the siblings of ${path} instead of on a directory above it.`,
    },
  ];
}

function withoutRefer({ entry, path, access, rule }: PathGrant, grants: Grants): LintFinding[] {
  const held = grants.granted(entry);
  const mayMove =
    access & MOVING && [FS.make_reg, FS.remove_file].every((right) => held & right || !grants.handles(right));
  if (!mayMove || held & FS.refer) return [];
  return [
    {
      code: 'missing-refer',
      severity: 'warning',
      message: `without refer, a rename or link between two directories beneath ${path} fails with EXDEV`,
      rule,
      fix: 'Add refer to this rule.',
    },
  ];
}
