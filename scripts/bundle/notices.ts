import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** The licence of a package that is copied into the bundle, under its name and version. */
export function readNotice(name: string): string {
  const directory = join('node_modules', name);
  const { version } = JSON.parse(readFileSync(join(directory, 'package.json'), 'utf8')) as {
    version: string;
  };
  const licence = readdirSync(directory).find((file) => /^licen[cs]e/i.test(file));
  if (!licence) throw new Error(`${directory} has no licence file`);
  return `${name} ${version}\n\n${readFileSync(join(directory, licence), 'utf8').trim()}\n`;
}
