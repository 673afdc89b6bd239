// Tries every sequence of a few moves on a small tree. It shares no code with the proofs.
import { basename, dirname } from 'node:path';

const within = (path, directory) => path === directory || path.startsWith(`${directory}/`);

/**
 * `entries` maps each path to `{ type }`, and hard links share that object. `sandbox.attempt(calls)` makes calls
 * until one works and gives its index, or -1; `sandbox.commit(move, entry)` gives a function that undoes a move.
 * Gives the moves after which `action` can be done to a covered file, or undefined.
 */
export function searchMoves({ root, entries, covers, coversNew, action }, sandbox, depth) {
  const secrets = [...entries].filter(([path, { type }]) => type === 'file' && covers(path));
  const secretEntries = new Set(secrets.map(([, entry]) => entry));
  const guarded = [...entries.keys()].filter((path) => secrets.some(([secret]) => within(secret, path)));
  const can = (calls) => sandbox.attempt(calls) >= 0;
  const opening = (path) =>
    action === 'read'
      ? [['read', path]]
      : [
          ['write', path],
          ['truncate', path],
        ];

  function isBroken(tree) {
    if (can([...tree].filter(([, entry]) => secretEntries.has(entry)).flatMap(([path]) => opening(path))))
      return true;
    if (action === 'read') return false;
    const isTheirs = (path) =>
      tree.get(path)?.made || (tree.get(path)?.type === 'file' && can(opening(path)));
    const directories = listDirectories(tree);
    for (const [path, entry] of tree) {
      if (
        (coversNew(path) || secrets.some(([secret]) => secret === path)) &&
        entry !== entries.get(path) &&
        isTheirs(path)
      )
        return true;
      // A new symbolic link may lead to any directory.
      const ends =
        entry.type === 'symlink' ? secrets.filter(([secret]) => secret.startsWith(`${path}/`)) : [];
      if (ends.some(([secret]) => directories.some((target) => isTheirs(target + secret.slice(path.length)))))
        return true;
    }
    return false;
  }

  function listDirectories(tree) {
    return [root, ...[...tree].filter(([, { type }]) => type === 'directory').map(([path]) => path)];
  }

  /** An entry gets a new name, keeps its own, or takes a place on the way to a secret. */
  function listMoves(tree) {
    const directories = listDirectories(tree);
    const listFree = (names) =>
      [
        ...new Set([
          ...directories.flatMap((directory) => names.map((name) => `${directory}/${name}`)),
          ...guarded,
        ]),
      ].filter((path) => !tree.has(path) && directories.includes(dirname(path)));
    const holders = new Set([...tree.keys()].map((path) => dirname(path)));
    const creations = [
      ...listFree(secrets.map(([path]) => basename(path))).map((path) => ['create', path]),
      ...listFree(['new']).map((path) => ['mkdir', path]),
      ...listFree([]).map((path) => ['symlink', path]),
    ];
    const moves = [...tree].flatMap(([path, entry]) => {
      const free = listFree(sandbox.names ? [...sandbox.names, basename(path)] : ['new']).filter(
        (to) => !within(to, path),
      );
      // A link to an ordinary file gives nothing that a rename of it, or a new file, does not.
      const calls = secretEntries.has(entry) ? ['rename', 'link'] : ['rename'];
      const removal = holders.has(path) ? [] : [[entry.type === 'directory' ? 'rmdir' : 'unlink', path]];
      return [...calls.flatMap((call) => free.map((to) => [call, path, to])), ...removal];
    });
    return action === 'read' ? moves : [...creations, ...moves];
  }

  /** A last move that neither carries a secret nor lands on the way to one cannot make a difference. */
  function matters(tree, [call, path, to]) {
    if (call === 'rmdir' || call === 'unlink') return false;
    if (to && [...tree].some(([name, entry]) => secretEntries.has(entry) && within(name, path))) return true;
    const place = to ?? path;
    return action !== 'read' && (coversNew(place) || secrets.some(([secret]) => within(secret, place)));
  }

  const seen = new Map();
  const ids = new Map([...entries.values()].map((entry, index) => [entry, index]));
  function explore(tree, left) {
    if (left === 0) return isBroken(tree) ? [] : undefined;
    const key = [...tree]
      .map(([path, entry]) => `${path.slice(root.length)}=${ids.get(entry) ?? entry.type}`)
      .sort()
      .join();
    if (seen.get(key) >= left) return undefined;
    seen.set(key, left);
    if (isBroken(tree)) return [];
    let moves = listMoves(tree).filter((move) => left > 1 || matters(tree, move));
    for (let index = sandbox.attempt(moves); index >= 0; index = sandbox.attempt(moves)) {
      const move = moves[index];
      const next = applyMove(tree, move);
      const undo = sandbox.commit(move, tree.get(move[1]) ?? next.get(move[1]));
      const rest = explore(next, left - 1);
      undo();
      if (rest) return [move, ...rest];
      moves = moves.slice(index + 1);
    }
    return undefined;
  }

  return explore(entries, depth);
}

function applyMove(tree, [call, path, to]) {
  if (call === 'rename')
    return new Map(
      [...tree].map(([name, entry]) => [within(name, path) ? to + name.slice(path.length) : name, entry]),
    );
  const next = new Map(tree);
  if (call === 'link') return next.set(to, tree.get(path));
  if (next.delete(path)) return next;
  return next.set(path, {
    type: { create: 'file', mkdir: 'directory', symlink: 'symlink' }[call],
    made: true,
  });
}
