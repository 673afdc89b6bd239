import { lstatSync, readdirSync, readFileSync, readlinkSync } from 'node:fs';
import { join } from 'node:path';

/** Every name beneath a directory, with its inode, mode, links and content. */
export function snapshot(directory, prefix = '') {
  return Object.fromEntries(
    readdirSync(directory).flatMap((name) => {
      const path = join(directory, name);
      const stats = lstatSync(path);
      if (stats.isDirectory()) {
        return [
          [prefix + name, `${stats.ino} ${stats.mode}`],
          ...Object.entries(snapshot(path, `${prefix}${name}/`)),
        ];
      }
      const content =
        (stats.isFile() && readFileSync(path, 'utf8')) || (stats.isSymbolicLink() && readlinkSync(path));
      return [[prefix + name, `${stats.ino} ${stats.mode} ${stats.nlink} ${stats.mtimeMs} ${content}`]];
    }),
  );
}
