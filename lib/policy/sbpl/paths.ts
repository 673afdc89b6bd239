const SHORT = /^\/(etc|tmp|var)(\/|$)/i;
const SHORT_ON_LINUX = /^\/(etc|tmp|var)(\/|$)/;
const LONG = /^\/private\/(etc|tmp|var)(\/|$)/i;
const MAY_HAVE_CASE = /[^ -@[-~]/;
const IRREGULAR = /\/\.{0,2}(\/|$)/;

/** The directories that are links into /private on a Mac. */
export const LINKED_DIRECTORIES = ['/etc', '/tmp', '/var'];

/** `/private/tmp/x` for `/tmp/x`; undefined for a path that crosses none of the three links. */
export function longSpelling(path: string): string | undefined {
  return SHORT.test(path) ? `/private${path}` : undefined;
}

/** The one text by which filters name a resolved path of a Linux host, where /TMP is no link. */
export function spellAsOnMac(path: string): string {
  return SHORT_ON_LINUX.test(path) ? `/private${path}` : path;
}

/** `/tmp/x` for `/private/tmp/x`. */
export function shortSpelling(path: string): string | undefined {
  return LONG.test(path) ? path.slice('/private'.length) : undefined;
}

/** Whether the kernel could give this as a resolved path: absolute, with no empty, `.` or `..` component. */
export function isCanonical(path: string): boolean {
  return path === '/' || (path.startsWith('/') && !IRREGULAR.test(path));
}

/** A path as a volume that ignores case compares it. */
export function fold(path: string): string {
  if (!MAY_HAVE_CASE.test(path)) return path;
  const lower = path.toLowerCase();
  // The final sigma depends on what follows, which would keep a folded prefix from being a prefix.
  return lower.includes('ς') ? lower.replaceAll('ς', 'σ') : lower;
}
