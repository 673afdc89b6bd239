import fc from 'fast-check';

const PARENTS = {
  'file-read-data': ['file-read-data', 'file-read*', 'file*'],
  'file-write-data': ['file-write-data', 'file-write*', 'file*'],
  'file-write-create': ['file-write-create', 'file-write*', 'file*'],
  'file-write-unlink': ['file-write-unlink', 'file-write*', 'file*'],
};

export const DIRECTORIES = ['', '/a', '/a/a', '/a/ab', '/ab', '/ab/a'];
export const FILES = DIRECTORIES.flatMap((directory) => [`${directory}/f`, `${directory}/f.env`]);
export const NEW_FILES = DIRECTORIES.map((directory) => `${directory}/new`);

/** Random rules on the paths above. */
export function rulesOf(kinds) {
  const path = fc.constantFrom(...DIRECTORIES, ...DIRECTORIES, ...FILES, ...NEW_FILES);
  const { filter } = fc.letrec((tie) => ({
    filter: fc.oneof(
      { maxDepth: 3 },
      { weight: 3, arbitrary: fc.record({ kind: fc.constantFrom(...kinds), path }) },
      fc.record({
        kind: fc.constantFrom('require-all', 'require-any'),
        of: fc.array(tie('filter'), { minLength: 1, maxLength: 3 }),
      }),
      fc.record({ kind: fc.constant('require-not'), of: fc.tuple(tie('filter')) }),
    ),
  }));
  const rule = fc.record({
    outcome: fc.constantFrom('allow', 'deny'),
    operation: fc.constantFrom(...Object.values(PARENTS).flat()),
    filters: fc.array(filter, { maxLength: 2 }),
  });
  return fc.record({
    fallback: fc.constantFrom('allow', 'deny'),
    rules: fc.array(rule, { minLength: 1, maxLength: 7 }),
  });
}

const regexOf = (root, path) => `^${root}${path}/(.*/)?[^/]*\\.env$`;

export function render({ fallback, rules }, root) {
  const text = ({ kind, path, of }) => {
    if (of) return `(${kind} ${of.map(text).join(' ')})`;
    return kind === 'regex' ? `(regex #"${regexOf(root, path)}")` : `(${kind} "${root}${path}")`;
  };
  const lines = rules.map(
    ({ outcome, operation, filters }) => `(${outcome} ${operation} ${filters.map(text).join(' ')})`,
  );
  return [`(${fallback} default)`, ...lines].join('\n');
}

/** The precedence of SBPL, written as plainly as possible and sharing nothing with the library. */
export function oracle({ fallback, rules }, operation, target) {
  const matches = ({ kind, path, of }) =>
    ({
      literal: () => target === path,
      subpath: () => `${target}/`.startsWith(`${path}/`),
      prefix: () => target.startsWith(path),
      regex: () => new RegExp(regexOf('', path)).test(target),
      'require-all': () => of.every(matches),
      'require-any': () => of.some(matches),
      'require-not': () => !matches(of[0]),
    })[kind]();
  for (const name of PARENTS[operation]) {
    const own = rules.filter((rule) => rule.operation === name);
    const rule =
      own.findLast(({ filters }) => filters.some(matches)) ?? own.findLast(({ filters }) => !filters.length);
    if (rule) return rule.outcome;
  }
  return fallback;
}
