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
