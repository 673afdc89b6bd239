import type { Action, Protocol } from '../../specimen/access.js';
import { ATTEMPTS } from '../../specimen/attempts.js';
import type { EntryType } from '../disk.js';
import { codePoint } from './characters.js';
import { characters, EMPTY, type Language, literal, or, repeat, sequence } from './language.js';
import { anyExcept, CANONICAL_PATHS } from './paths.js';
import type { Topic } from './types.js';

export const ENTRY_TYPES: readonly EntryType[] = [
  'file',
  'directory',
  'symlink',
  'fifo',
  'socket',
  'character',
  'block',
];

/** Opening follows a link, and a directory is not opened for writing. */
const OPENED = ENTRY_TYPES.filter((type) => type !== 'symlink');
const TYPES: Readonly<Record<string, readonly EntryType[]>> = {
  'file-read-data': OPENED,
  'file-write-data': OPENED.filter((type) => type !== 'directory'),
  'file-ioctl': ['character', 'block', 'file', 'directory', 'fifo', 'socket'],
  truncate: ['file'],
  'process-exec*': ['file'],
  'process-exec-interpreter': ['file'],
  refer: ['directory'],
};

/** The kinds of process that a signal can be aimed at. */
export const TARGETS: readonly string[] = ['others', 'initproc', 'self', 'children', 'same-sandbox', 'pgrp'];

/** Loopback and other addresses, of each family. The others are reserved for documentation. */
const HOSTS = ['127.0.0.1', '::1', '192.0.2.1', '2001:db8::1', '127.0.0.2'];
const PROTOCOLS: readonly Protocol[] = ['tcp', 'udp'];

/** Connecting to, or binding, a Unix socket that has no path. */
export const ABSTRACT_SOCKET = 'abstract_socket';

export function pathTopic(operation: string, type: EntryType): Topic {
  return { operation, kind: 'path', type };
}

/**
 * What a builder of one path needs of that path. `link` is about its source, and `rename` about removing its
 * source; their destination needs `create`. Making a regular file is `create` alone, without the `write`
 * that the probe of that name needs too under Landlock.
 */
export function actionTopic(action: Action, type: EntryType): Topic {
  return pathTopic(action === 'truncate' ? action : ATTEMPTS[action].operation, type);
}

/** One for each type of entry that the operation can be asked of. */
export function pathTopics(operation: string): Topic[] {
  const types = operation.startsWith('network') ? (['socket'] as const) : (TYPES[operation] ?? ENTRY_TYPES);
  return types.map((type) => pathTopic(operation, type));
}

export function portTopics(operation: string, kind: 'remote_ip' | 'local_ip'): Topic[] {
  return PROTOCOLS.flatMap((protocol) => HOSTS.map((host) => ({ operation, kind, protocol, host })));
}

export function topicKey({ operation, kind, type, protocol, host, name, modifier }: Topic): string {
  return `${operation} ${kind} ${type} ${protocol} ${host} ${name} ${modifier}`;
}

function digit(low: number, high: number): Language {
  return characters([[codePoint(String(low)), codePoint(String(high))]], { ignoreCase: true });
}

/** The numbers from 0 to `most` in decimal, without leading zeros. */
function numbersUpTo(most: number): Language {
  const text = String(most);
  const digits = (count: number): Language[] => Array.from({ length: count }, () => digit(0, 9));
  const choices = [literal('0'), literal(text)];
  for (let at = 0; at < text.length; at++) {
    const [least, below] = [at === 0 ? 1 : 0, Number(text[at]) - 1];
    if (at > 0) choices.push(sequence(digit(1, 9), ...digits(at - 1)));
    if (below < least) continue;
    choices.push(sequence(literal(text.slice(0, at)), digit(least, below), ...digits(text.length - at - 1)));
  }
  return or(choices);
}

const NAMES = sequence(anyExcept(''), repeat(anyExcept('')));
let ports: Language | undefined;

/** The values that an access of the topic can have. */
export function listValues({ kind }: Topic): Language {
  if (kind === 'path') return CANONICAL_PATHS;
  if (kind === 'none' || kind === ABSTRACT_SOCKET) return EMPTY;
  if (kind === 'target') return or(TARGETS.map((target) => literal(target)));
  if (kind !== 'remote_ip' && kind !== 'local_ip') return NAMES;
  ports ??= numbersUpTo(65_535);
  return ports;
}
