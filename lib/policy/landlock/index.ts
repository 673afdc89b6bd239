import { absolute } from '../../support/paths.js';
import { parseJson, parseToml } from '../document.js';
import { SandboxUnavailable } from '../errors.js';
import type { Edge, Enforcement, Policy, System } from '../policy.js';
import type { Source } from '../source.js';
import { readConfig } from './config.js';
import { lintRuleset } from './lint.js';
import { LandlockModel, landlockDeniesWith } from './model.js';
import { pathRule, portRule, resolve, unresolved } from './resolve.js';
import { FS, getAbiRights, LATEST_ABI, TCP, UDP } from './rights.js';
import { isEmpty } from './ruleset.js';
import { LandlockSets } from './sets.js';

/** `written` is false when the text was made from an object. @throws PolicyError */
export function loadLandlock(
  source: Source,
  options: { written: boolean; abi?: number | undefined },
): Policy {
  // No TOML document starts with a brace.
  const syntax =
    /^\s*\{/.test(source.text) || source.file?.endsWith('.json') || !options.written ? 'json' : 'toml';
  const config = readConfig(
    syntax === 'json' ? parseJson(source, options.written) : parseToml(source),
    syntax,
  );
  // On a host without Landlock, a prediction is for the newest kernel.
  const abiIn = ({ kernel }: System): number =>
    Math.min(options.abi ?? LATEST_ABI, kernel.landlockAbi || LATEST_ABI);

  const model = (system: System): Enforcement => {
    const { ruleset, dropped } = resolve(config, system.disk, abiIn(system), system.launched);
    const landlock = new LandlockModel(ruleset, system.disk);
    return {
      backend: 'landlock',
      lowered: false,
      layers: isEmpty(ruleset) ? [] : [system.launched ? unresolved(config, ruleset) : ruleset],
      gaps: dropped.map(({ operation, message, rule }) => ({ operation, reason: message, rule })),
      warnings: dropped,
      kills: false,
      predict: (access) => landlock.predict(access),
      deniesWith: landlockDeniesWith,
    };
  };

  return {
    format: 'landlock',
    text: source.text,
    model,
    sets(system, setOptions) {
      const abi = setOptions.anyHost ? Math.min(options.abi ?? LATEST_ABI, LATEST_ABI) : abiIn(system);
      return new LandlockSets(resolve(config, system.disk, abi), abiIn(system), system.disk, setOptions);
    },
    enforce(system) {
      this.chooseBackend(system);
      return model(system);
    },
    chooseBackend(system) {
      if (options.abi === 0) throw new SandboxUnavailable('abi 0 stands for a kernel without Landlock');
      if (system.kernel.landlockAbi > 0) return { backend: 'landlock', lowered: false };
      throw new SandboxUnavailable(
        'this host has no Landlock: it needs Linux 5.13 or later, with landlock among the active security modules',
      );
    },
    lint(system) {
      const abi = abiIn(system);
      const { ruleset, dropped } = resolve(config, system.disk, abi);
      const findings = dropped.map(({ operation: _, ...finding }) => finding);
      return [...findings, ...lintRuleset(ruleset, (getAbiRights(abi).fs & FS.refer) !== 0)];
    },
    edges: () => [
      ...config.paths.map(
        (written): Edge => ({ kind: 'path', path: absolute(written.path), rule: pathRule(config, written) }),
      ),
      ...config.ports.flatMap((written) =>
        (['tcp', 'udp'] as const)
          .filter((protocol) => written.entry.rights & (protocol === 'tcp' ? TCP : UDP))
          .map(
            (protocol): Edge => ({
              kind: 'port',
              port: written.port,
              protocol,
              rule: portRule(config, written),
            }),
          ),
      ),
    ],
  };
}
