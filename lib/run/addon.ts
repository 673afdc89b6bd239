import { existsSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { FINGERPRINT } from '../abi.js';
import { SandboxUnavailable } from '../policy/errors.js';

/** `status` is the server's exit code, or 128 plus its signal, when it was `lost`. */
export type SessionListener = (
  event: 'settled' | 'finished' | 'lost',
  results: ArrayBuffer,
  timedOut: boolean,
  status: number,
) => void;

/** The functions of addon/addon.cc. */
export interface Addon {
  readonly fingerprint: number;
  /** Gives the session's id, or a negated errno. */
  open(serverPath: string, setup: Uint8Array, listener: SessionListener): number;
  send(session: number, batch: Uint8Array, timeoutMs: number): void;
  stop(session: number): void;
  landlockAbi(): number;
  /** Runs a program to its end, on Linux. A number is a negated errno. */
  capture(argv: readonly string[], input: string): Promise<{ output: Buffer; signal: number } | number>;
}

interface Native {
  readonly addon: Addon;
  readonly worker: string;
}

let native: Native | SandboxUnavailable | undefined;

/** @throws SandboxUnavailable, which says why there is none. */
export function addon(): Addon {
  return required().addon;
}

/** Undefined where it cannot be loaded. Predictions need none. */
export function addonIfAny(): Addon | undefined {
  native ??= load();
  return native instanceof SandboxUnavailable ? undefined : native.addon;
}

/**
 * The path of the worker executable, for a launcher that must make it visible, or for signing a copy.
 *
 * @throws Error if the package has no native part for this host.
 */
export function workerPath(): string {
  return required().worker;
}

function required(): Native {
  native ??= load();
  if (native instanceof SandboxUnavailable) throw native;
  return native;
}

function packageRoot(): string | undefined {
  // A bundler that writes CommonJS leaves no URL.
  if (!import.meta.url) return undefined;
  const here = dirname(fileURLToPath(import.meta.url));
  return [join(here, '..'), join(here, '../..')].find((root) =>
    existsSync(join(root, 'abi/policywitness.h')),
  );
}

function load(): Native | SandboxUnavailable {
  const root = packageRoot();
  if (!root) {
    return new SandboxUnavailable(
      'policywitness has been bundled away from its native files; mark it as external ' +
        '(esbuild: --external:policywitness)',
    );
  }
  try {
    const require = createRequire(import.meta.url);
    const file = (require('node-gyp-build') as { path(root: string): string }).path(root);
    const loaded = require(file) as Addon;
    if (loaded.fingerprint !== FINGERPRINT) throw new Error(`${file} was built from another version`);
    return { addon: loaded, worker: join(dirname(file), 'policywitness-worker') };
  } catch (error) {
    const [reason] = (error as Error).message.split('\n');
    return new SandboxUnavailable(
      `the native addon could not be loaded (${reason}); \`npm rebuild policywitness\` builds it on Linux and macOS`,
    );
  }
}
