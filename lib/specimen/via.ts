/** The names of the routes by which a program may do what the direct call was refused. */
export const VIAS = [
  'path',
  'descriptor',
  'mount',
  'move',
  'process',
  'contents',
  'replace',
  'copy',
  'proxy',
  'call',
  'mptcp',
  'io_uring',
  '32-bit',
  'arguments',
  'high-bits',
] as const;

/** The name of a route. */
export type Via = (typeof VIAS)[number];

/** The option that accepts a route, as a person would paste it. */
export function formatException(via: Via): string {
  return `routes: { except: ['${via}'] }`;
}
