import { ABSTRACT_SOCKET, pathTopics, portTopics, type Topic } from '../sets/index.js';
import { MAKE, removal } from './model.js';
import { FILE_RIGHTS, FS } from './rights.js';

/** The rights that are asked of the directory that holds an entry. */
export const IN_PARENT = ~(FILE_RIGHTS | FS.read_dir | FS.refer);

/** The rights that an operation needs, on a path of the topic's type. */
export function listFileRights({ operation, type = 'file' }: Topic): number[] {
  switch (operation) {
    case 'file-read-data':
      return [type === 'directory' ? FS.read_dir : FS.read_file];
    case 'file-write-data':
      return [FS.write_file];
    case 'truncate':
      return [FS.truncate];
    case 'file-write-create':
      return [MAKE[type]];
    case 'file-write-unlink':
      return [removal(type)];
    case 'file-ioctl':
      return type === 'character' || type === 'block' ? [FS.ioctl_dev] : [];
    case 'process-exec*':
    case 'process-exec-interpreter':
      return [FS.execute, FS.read_file];
    case 'network-outbound':
      return [FS.resolve_unix];
    case 'network-bind':
      return [FS.make_sock];
    case 'refer':
      return [FS.refer];
    default:
      return [];
  }
}

export const LANDLOCK_TOPICS: readonly Topic[] = [
  ...[
    'file-read-data',
    'file-write-data',
    'truncate',
    'file-write-create',
    'file-write-unlink',
    'file-ioctl',
    'process-exec*',
    'network-outbound',
    'refer',
  ].flatMap(pathTopics),
  ...portTopics('network-outbound', 'remote_ip'),
  ...portTopics('network-bind', 'local_ip'),
  { operation: 'network-outbound', kind: ABSTRACT_SOCKET },
  { operation: 'signal', kind: 'target' },
];
