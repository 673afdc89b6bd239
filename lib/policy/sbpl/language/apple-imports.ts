import { words } from '../../../support/words.js';
import type { Rule } from '../../policy.js';
import { LINKED_DIRECTORIES } from '../paths.js';
import { ruleAt } from '../scheme/origin.js';
import { Procedure, type Value } from '../scheme/values.js';
import { EXTENSION, field, GLOBAL_NAME, PATH, TARGET } from './fields.js';
import type { Filter } from './filter.js';
import { combine, textFilter } from './filter-builders.js';
import { operation } from './operations.js';
import { Pattern } from './pattern.js';
import type { Statement } from './profile.js';

const STEPS_PER_CALL = 500;

/** Operations, and filters outside which a file says nothing of them. Without a filter, it may allow anything. */
type Bound = readonly [operations: string, ...filters: Filter[]];

/**
 * What one of Apple's files, or a procedure that it defines, can do. They hold only allow rules, and their
 * details change from release to release, so each bound is wider than any copy that has been published.
 */
interface Outline {
  readonly imports?: string;
  readonly may: readonly Bound[];
  /** What every published copy allows, and without which no path through a link would have an answer. */
  readonly does?: readonly Bound[];
  readonly defines?: Readonly<Record<string, readonly Bound[]>>;
}

const beneath = (paths: string): Filter[] => words(paths).map((path) => textFilter('subpath', PATH, path));
const exactly = (paths: readonly string[]): Filter[] =>
  paths.map((path) => textFilter('literal', PATH, path));
const anyName = (name: string): Filter => textFilter('prefix', field(name), '');

function outlineFiles(): Readonly<Record<string, Outline>> {
  const reads = 'file-read* file-test-existence file-map-executable';
  const systemFiles = beneath(
    '/System /usr /Library /AppleInternal /private/etc /private/var/db /private/var/run',
  );
  const services: Bound = [
    'mach-lookup',
    textFilter('prefix', GLOBAL_NAME, 'com.apple.'),
    anyName('local-name'),
    anyName('xpc-service-name'),
  ];
  const sockets: Bound = ['network-outbound', ...beneath('/private/var/run'), anyName('control-name')];
  const helpers: Bound[] = [
    [reads, ...systemFiles],
    services,
    ['user-preference-read ipc-posix-shm-read-data'],
  ];
  const heldToken: Filter = {
    kind: 'constant',
    field: EXTENSION,
    name: 'com.apple.sandbox.oopjit',
    number: undefined,
  };
  return {
    'dyld-support.sb': {
      may: [
        [reads, ...beneath('/System'), ...exactly(['/'])],
        ['syscall-unix system-fcntl system-mac-syscall'],
      ],
    },
    'system.sb': {
      imports: 'dyld-support.sb',
      may: [
        [reads, ...systemFiles, ...beneath('/dev /cores')],
        ['file-read-metadata', ...exactly(['/', '/private']), ...systemFiles],
        ['file-read-data file-write-data file-ioctl', ...beneath('/dev')],
        ['file-write-create', ...beneath('/cores')],
        services,
        sockets,
        [
          'mach-register mach-bootstrap ipc-posix-shm-read* sysctl-read sysctl-write system-automount system-fsctl',
        ],
      ],
      does: [['file-read-metadata file-test-existence', ...exactly(LINKED_DIRECTORIES)]],
      defines: {
        'system-network': [...helpers, sockets, ['system-socket necp-client-open system-necp-client-action']],
        'system-graphics': [
          ...helpers,
          ['iokit-open* iokit-open-service iokit-open-user-client iokit-get-properties iokit-set-properties'],
        ],
        'oopjit-runner': [['file-read* file-map-executable file-write-unlink', heldToken]],
      },
    },
    'bsd.sb': {
      imports: 'system.sb',
      may: [
        [
          'file-read-data file-write-data',
          { kind: 'regex', field: PATH, pattern: new Pattern('/\\.CFUserTextEncoding$') },
          ...beneath('/usr/share /private/var/db'),
        ],
        ['ipc-posix-shm*'],
        ['signal', { kind: 'constant', field: TARGET, name: 'self', number: undefined }],
      ],
      does: [['file-read-metadata']],
    },
  };
}

/**
 * Adds the statements that stand in for a missing file of Apple's, and gives the names that it defines.
 * Undefined for a file of which nothing is known.
 */
export function standInFor(
  file: string | undefined,
  statements: Statement[],
  imported: Rule,
): [string, Value][] | undefined {
  const outlines = outlineFiles();
  if (file === undefined || !Object.hasOwn(outlines, file)) return undefined;
  const { imports, may, does = [], defines = {} } = outlines[file] as Outline;
  const cause = `Apple's import "${file}" is missing here, and could allow this; give a copy in import_paths`;
  const doubt: Filter = { kind: 'unknown', field: undefined, cause, identity: `(import "${file}")` };
  const allow = (bounds: readonly Bound[], doubts: readonly Filter[], rule: Rule): true => {
    for (const [names, ...filters] of bounds) {
      const required = filters.length > 0 ? [combine('any', filters), ...doubts] : doubts;
      statements.push({
        order: statements.length,
        outcome: 'allow',
        operations: words(names).map(operation),
        filter: required.length > 0 ? combine('all', required) : undefined,
        modifiers: [],
        effects: [],
        rule,
        standIn: true,
      });
    }
    return true;
  };
  const inherited = standInFor(imports, statements, imported) ?? [];
  allow(may, [doubt], imported);
  allow(does, [], imported);
  const own = Object.entries(defines).map(([name, bounds]): [string, Value] => [
    name,
    new Procedure(name, (_, machine) => {
      machine.charge(STEPS_PER_CALL);
      return allow(bounds, [doubt], ruleAt(machine.site));
    }),
  ]);
  return [...inherited, ...own];
}
