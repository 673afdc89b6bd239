import { readFileSync } from 'node:fs';

/** process.umask() reads the mask by clearing it for a moment, which another thread could create a file in. */
export function readUmask(): number {
  try {
    const digits = /^Umask:\s*(\d+)/m.exec(readFileSync('/proc/self/status', 'utf8'))?.[1];
    if (digits) return Number.parseInt(digits, 8);
  } catch {
    // Only Linux has the file.
  }
  return process.umask();
}
