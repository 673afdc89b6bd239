import fc from 'fast-check';
import type { Disk } from '../policy/disk.js';
import { changes, isFileAccess, single, type Trial } from './trial.js';

/** Yields one trial, and shrinks it. */
class Simplifications extends fc.Arbitrary<Trial> {
  readonly #start: Trial;
  readonly #disk: Disk;

  constructor(start: Trial, disk: Disk) {
    super();
    this.#start = start;
    this.#disk = disk;
  }

  generate(): fc.Value<Trial> {
    return new fc.Value(this.#start, undefined);
  }

  canShrinkWithoutContext(_value: unknown): _value is Trial {
    return false;
  }

  shrink(trial: Trial): fc.Stream<fc.Value<Trial>> {
    return fc.Stream.of(...simplerThan(trial, this.#disk)).map((simpler) => new fc.Value(simpler, undefined));
  }
}

function simplerThan(trial: Trial, disk: Disk): Trial[] {
  const { access, origin, setup } = trial;
  if (access.action === 'syscall') {
    return access.args.flatMap((value, index) =>
      [...new Set([0n, value >> 32n, value >> 1n])]
        .filter((less) => less < value)
        .map((less) => single({ ...access, args: access.args.with(index, less) })),
    );
  }
  if (!isFileAccess(access) || changes(access)) return [];
  if (setup.length) return origin === undefined ? [] : [single({ ...access, path: origin })];
  // Where the path leads, and failing that, the link that it ends in.
  const plainer = [disk.locate(access.path).path, disk.locate(access.path, false).path];
  const position = plainer.indexOf(access.path);
  return plainer.slice(0, position < 0 ? undefined : position).map((path) => single({ ...access, path }));
}

/** The simplest form of a trial for which `shows` gives something, and what it gave; undefined if the trial itself does not. */
export async function shrink<Shown>(
  trial: Trial,
  disk: Disk,
  shows: (trial: Trial) => Promise<Shown | undefined>,
): Promise<Shown | undefined> {
  let simplest: Shown | undefined;
  // fast-check would take an abort or a failed run for a counterexample.
  let failure: { readonly error: unknown } | undefined;
  const property = fc.asyncProperty(new Simplifications(trial, disk), async (candidate) => {
    const shown = failure
      ? undefined
      : await shows(candidate).catch((error: unknown) => {
          failure = { error };
          return undefined;
        });
    simplest = shown ?? simplest;
    return shown === undefined;
  });
  // Each setting that bears on the search is given, since the caller's `fc.configureGlobal` applies here too.
  await fc.check(property, {
    numRuns: 1,
    seed: 0,
    endOnFailure: false,
    examples: [],
    timeout: undefined,
    interruptAfterTimeLimit: undefined,
    skipAllAfterTimeLimit: undefined,
  });
  if (failure) throw failure.error;
  return simplest;
}
