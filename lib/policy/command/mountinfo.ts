/** One line of /proc/PID/mountinfo. */
export interface MountLine {
  readonly id: string;
  readonly parentId: string;
  /** The file system's number. All the subvolumes of a btrfs share it, unlike their `st_dev`. */
  readonly device: string;
  /** What is mounted, as a path within its file system; undefined if it has been deleted, or is no path. */
  readonly root: string | undefined;
  readonly path: string;
  readonly type: string;
  readonly readOnly: boolean;
  /** For a writable overlay: its upper directory, as whoever mounted it spelt that. */
  readonly upper: string | undefined;
}

const LINE = /^(\d+) (\d+) (\d+:\d+) ([^ ]+) (\/[^ ]*) ([^ ]+)(?: [^ ]+)*? - ([^ ]+) [^ ]* ([^ ]*)/;

/** Undefined if any line is malformed, since a table that lacks a mount would mislead. */
export function parseMountinfo(text: string): MountLine[] | undefined {
  const lines: MountLine[] = [];
  for (const line of text.split('\n')) {
    if (line === '') continue;
    const fields = LINE.exec(line);
    if (!fields) return undefined;
    const [, id = '', parentId = '', device = '', root = '', path = '', flags = '', type = '', shared = ''] =
      fields;
    const upper = /,upperdir=([^,]+)/.exec(shared)?.[1];
    lines.push({
      id,
      parentId,
      device,
      root: root.startsWith('/') && !root.endsWith('//deleted') ? decodeEscapes(root) : undefined,
      path: decodeEscapes(path),
      type: decodeEscapes(type),
      // Either the mount or the whole file system can be read-only.
      readOnly: [flags, shared].some((options) => /^ro(,|$)/.test(options)),
      upper: upper && decodeEscapes(upper),
    });
  }
  // An id comes twice only if the mounts changed while they were being read.
  return new Set(lines.map(({ id }) => id)).size === lines.length ? lines : undefined;
}

/** The kernel escapes spaces, tabs, newlines and backslashes, and leaves other bytes as they are. */
function decodeEscapes(field: string): string {
  return field.replace(/\\([0-7]{3})/g, (_, octal: string) => String.fromCharCode(Number.parseInt(octal, 8)));
}
