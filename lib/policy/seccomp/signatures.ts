import { words } from '../../support/words.js';
import { SIGNATURES } from './tables/signatures.js';

/** For a call that the table lacks. */
const UNKNOWN = 'LLLLLL';

let signatures: Map<string, string> | undefined;

export function countArguments(name: string): number {
  return findSignature(name).length;
}

/** The indexes of the arguments whose high half a 64-bit kernel ignores, although a filter sees it. */
export function listIntArguments(name: string): number[] {
  return [...findSignature(name)].flatMap((type, index) => (type === 'I' ? index : []));
}

/** The argument of type `umode_t`, of which the kernel reads only 16 bits. */
const MODE_ARGUMENTS: Readonly<Record<string, number>> = {
  chmod: 1,
  creat: 1,
  fchmod: 1,
  mkdir: 1,
  mknod: 1,
  fchmodat: 2,
  fchmodat2: 2,
  mkdirat: 2,
  mknodat: 2,
  mq_open: 2,
  open: 2,
  openat: 3,
};

export function findModeArgument(name: string): number | undefined {
  return Object.hasOwn(MODE_ARGUMENTS, name) ? MODE_ARGUMENTS[name] : undefined;
}

function findSignature(name: string): string {
  if (!signatures) {
    signatures = new Map();
    let signature = '';
    for (const word of words(SIGNATURES)) {
      if (word.endsWith(':')) signature = word.slice(0, -1);
      else signatures.set(word, signature);
    }
  }
  return signatures.get(name) ?? UNKNOWN;
}
