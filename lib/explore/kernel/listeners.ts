import type { Access } from '../../specimen/access.js';
import { type Listener, listen } from '../../testing/listen.js';
import { toStep } from './trial.js';

export const connects = ({ action }: Access): boolean => action === 'connect' || action === 'connectUnix';

/** The listeners of one batch. Only a listener of our own is ever connected to. */
export class Listeners {
  readonly #open = new Map<string, Listener | undefined>();

  /** Whether this process listens where the access connects. */
  async listenFor(access: Access): Promise<boolean> {
    const key = JSON.stringify(toStep(access));
    if (!this.#open.has(key)) this.#open.set(key, await startListening(access)?.catch(() => undefined));
    return this.#open.get(key) !== undefined;
  }

  async close(): Promise<void> {
    await Promise.all([...this.#open.values()].map((listener) => listener?.close()));
  }
}

function startListening(access: Access): Promise<Listener> | undefined {
  if (access.action === 'connectUnix') return listen({ path: access.path });
  if (access.action !== 'connect' || access.port === 0) return undefined;
  return listen({ host: access.host, port: access.port, protocol: access.protocol });
}
