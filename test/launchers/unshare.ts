import { hasProgram, needs } from '../support/prerequisites.js';

export const withUnshare = needs(
  Object.fromEntries(['unshare', 'setpriv', 'mount'].map((name) => [name, hasProgram(name)])),
);

/** A launcher made by hand: a script runs in new user and mount namespaces, and then gives up its capabilities. */
export function unshare(script, { keepCapabilities = false } = {}) {
  const drop = keepCapabilities ? '' : 'setpriv --bounding-set=-all --inh-caps=-all';
  return {
    format: 'command',
    argv: ['unshare', '--map-root-user', '--mount', 'sh', '-c', `${script} && exec ${drop} "$@"`, 'sh'],
  };
}
