import type { SinglePolicy } from '../policy/formats.js';
import { absolute } from '../support/paths.js';
import { choice, integer, type Options, type Values } from './arguments.js';
import { UsageError } from './exit.js';
import { expandHome } from './paths.js';

export const SETTING_OPTIONS = {
  param: { type: 'string', multiple: true, short: 'D' },
  augment: { type: 'string', multiple: true },
  'import-path': { type: 'string', multiple: true },
  abi: { type: 'string' },
  capability: { type: 'string', multiple: true },
  arch: { type: 'string' },
} satisfies Options;

type Settings = Values<typeof SETTING_OPTIONS>;

const FORMAT_OF: Readonly<Record<keyof Settings, SinglePolicy['format']>> = {
  param: 'sbpl',
  augment: 'sbpl',
  'import-path': 'sbpl',
  abi: 'landlock',
  capability: 'seccomp',
  arch: 'seccomp',
};

/** Sets each option on every policy of its format. One that fits none is refused. @throws UsageError */
export function applySettings(policies: readonly SinglePolicy[], settings: Settings): void {
  for (const [option, format] of Object.entries(FORMAT_OF)) {
    const given = settings[option as keyof Settings] !== undefined;
    if (given && !policies.some((policy) => policy.format === format)) {
      throw new UsageError(`--${option} applies only to a policy of the format ${format}`);
    }
  }
  const { param = [], augment = [], 'import-path': importPaths = [], abi, capability, arch } = settings;
  for (const policy of policies) {
    if (policy.format === 'landlock') policy.abi = integer('abi', abi) ?? policy.abi;
    if (policy.format === 'seccomp') {
      policy.capabilities = capability?.filter(Boolean) ?? policy.capabilities;
      policy.arch = choice('arch', arch, ['x64', 'arm64']) ?? policy.arch;
    }
    if (policy.format !== 'sbpl') continue;
    policy.params = { ...policy.params, ...Object.fromEntries(param.map(nameAndValue)) };
    policy.augments = [...new Set([...(policy.augments ?? []), ...augment])];
    policy.import_paths = [
      ...importPaths.map((path) => absolute(expandHome(path))),
      ...(policy.import_paths ?? []),
    ];
  }
}

function nameAndValue(text: string): [string, string] {
  const equals = text.indexOf('=');
  if (equals < 1) throw new UsageError(`--param takes NAME=VALUE, not ${JSON.stringify(text)}`);
  return [text.slice(0, equals), text.slice(equals + 1)];
}
