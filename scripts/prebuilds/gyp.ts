import { readFileSync } from 'node:fs';
import { parse } from 'jsonc-parser';
import type { Part, Platform } from './platforms.js';

interface Settings {
  readonly sources?: readonly string[];
  readonly defines?: readonly string[];
}

interface Target extends Settings {
  readonly target_name: string;
  readonly conditions?: readonly (readonly [string, Settings])[];
}

const TARGET_NAMES = {
  addon: 'policywitness',
  worker: 'policywitness-worker',
  seccomp: 'policywitness-seccomp',
};
const CONDITIONS = { linux: "OS=='linux'", darwin: "OS=='mac'" };

function readGyp<Content>(file: string): Content {
  const text = readFileSync(file, 'utf8').replace(/^\s*#.*/gm, '');
  return parse(text, [], { allowTrailingComma: true }) as Content;
}

/** What node-gyp would compile, so that a prebuild and a build from source cannot drift apart. */
export function settingsOf({ os }: Platform, part: Part): Required<Settings> {
  const { variables } = readGyp<{ variables: Record<string, string[]> }>('sources.gypi');
  const { targets } = readGyp<{ targets: Target[] }>('binding.gyp');
  const target = targets.find(({ target_name }) => target_name === TARGET_NAMES[part]);
  if (!target) throw new Error(`binding.gyp has no target ${TARGET_NAMES[part]}`);
  const chosen = (target.conditions ?? []).filter(([condition]) => condition === CONDITIONS[os]);
  const all = [target, ...chosen.map(([, settings]) => settings)];
  const expand = (source: string): string[] => variables[/^<@\((\w+)\)$/.exec(source)?.[1] ?? ''] ?? [source];
  return {
    sources: all.flatMap(({ sources = [] }) => sources.flatMap(expand)),
    defines: all.flatMap(({ defines = [] }) => defines),
  };
}
