import { isWithin } from '../../support/paths.js';
import type { LintFinding } from '../policy.js';
import { Grants } from './grants.js';
import { FILE_RIGHTS, FS, listRightNames } from './rights.js';
import type { PathGrant, Ruleset } from './ruleset.js';

const READING = FS.read_file | FS.read_dir;
const MOVING = FS.make_reg | FS.remove_file;
const CHANGING = ~(READING | FS.execute | FS.refer | FS.ioctl_dev | FS.resolve_unix);

/** The mistakes that show in a ruleset itself. */
export function lintRuleset(ruleset: Ruleset, hasRefer: boolean): LintFinding[] {
  const grants = new Grants(ruleset);
  const ofGrants = ruleset.paths.flatMap((grant) => [
    ...shadowed(grant, grants),
    ...(hasRefer ? withoutRefer(grant, grants) : []),
    ...onOwnProcess(grant, grants),
  ]);
  return hasRefer ? [...referDeniedByDefault(ruleset), ...ofGrants] : ofGrants;
}

/** Unlike every other right, `refer` is denied even where it is not handled. */
function referDeniedByDefault({ handledFs, handler }: Ruleset): LintFinding[] {
  if (!handledFs || handledFs & (MOVING | FS.refer)) return [];
  return [
    {
      code: 'missing-refer',
      severity: 'warning',
      message:
        'handling any file right denies refer too, so every rename or link between two directories fails with EXDEV',
      rule: { text: listRightNames(FS, handledFs).join(', '), ...handler?.('fs', handledFs) },
      fix: 'Grant refer beneath /, or wherever files must move.',
    },
  ];
}

function onOwnProcess({ entry, access, rule }: PathGrant, grants: Grants): LintFinding[] {
  if (!isWithin(entry.path, '/proc/self')) return [];
  let procfs = entry;
  while (procfs.parent?.parent) procfs = procfs.parent;
  if (!(access & ~grants.granted(procfs))) return [];
  return [
    {
      code: 'proc-self',
      severity: 'warning',
      message: `a rule on ${entry.path} is bound to the one process that makes the ruleset, so no child gets it for its own /proc/self`,
      rule,
      fix: 'Grant this beneath /proc, if the sandboxed program starts others that need it.',
    },
  ];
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
  const names = listRightNames(FS, surplus).join(', ');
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
