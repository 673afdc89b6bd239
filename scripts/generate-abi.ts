import { execFileSync } from 'node:child_process';
import { readFileSync, writeFileSync } from 'node:fs';
import { parseHeader, readHeaders } from './abi-header.js';

const HEADER = 'abi/policywitness.h';
const OUTPUT = 'lib/abi.ts';

const camel = (name: string): string =>
  name.toLowerCase().replace(/_(.)/g, (_, letter) => letter.toUpperCase());
const pascal = (name: string): string => camel(name.slice('pw'.length));
const table = (entries: [string, number][]): string =>
  `{\n${entries.map(([name, value]) => `${name}: ${value},\n`).join('')}} as const`;

const text = readFileSync(HEADER, 'utf8');
const { defines, enums, structs, kinds, fingerprint } = parseHeader(readHeaders());
const hex = `0x${fingerprint.toString(16).padStart(8, '0')}`;
if (defines.PW_FINGERPRINT !== fingerprint) {
  writeFileSync(HEADER, text.replace(/(#define PW_FINGERPRINT) \w+/, `$1 ${hex}`));
}

const lines = [`// Generated from the headers in abi/ by \`npm run generate\`. Do not edit.\n`];
for (const [name, value] of Object.entries({ ...defines, PW_FINGERPRINT: fingerprint })) {
  lines.push(`export const ${name.slice('PW_'.length)} = ${value};`);
}
for (const [name, members] of Object.entries(enums)) {
  const entries = Object.entries(members).map(([member, value]): [string, number] => [
    camel(member.slice(name.length + 1)),
    value,
  ]);
  lines.push(`\nexport const ${pascal(name)} = ${table(entries)};`);
  lines.push(`export type ${pascal(name)} = keyof typeof ${pascal(name)};`);
}
for (const [name, { size, offsets }] of Object.entries(structs)) {
  const entries = Object.entries(offsets).map(([field, offset]): [string, number] => [camel(field), offset]);
  lines.push(`\nexport const ${pascal(name)}At = ${table([...entries, ['sizeof', size]])};`);
}
lines.push(
  '\nexport const KINDS: Record<Kind, { guard: Guard; control: Control; properties: Property[] }> = {',
);
for (const [name, { guard, control, properties }] of Object.entries(kinds)) {
  const list = JSON.stringify(properties.map(camel));
  lines.push(
    `${camel(name)}: { guard: '${camel(guard)}', control: '${camel(control)}', properties: ${list} },`,
  );
}
lines.push('};');
writeFileSync(OUTPUT, `${lines.join('\n')}\n`);
execFileSync('npx', ['biome', 'format', '--write', OUTPUT]);
