// A filter's 32-bit arithmetic, on values that may depend on a call's arguments.
import { type Diagrams, FALSE, type Test, TooComplex, TRUE } from './diagram.js';

/** An unsigned number or, lowest first, when each of its 32 bits is set. */
export type Word = number | readonly Test[];

export type AluOperation = 'add' | 'sub' | 'mul' | 'div' | 'or' | 'and' | 'lsh' | 'rsh' | 'xor';

const ON_NUMBERS: Readonly<Record<AluOperation, (one: number, other: number) => number>> = {
  add: (one, other) => one + other,
  sub: (one, other) => one - other,
  mul: Math.imul,
  div: (one, other) => one / other,
  or: (one, other) => one | other,
  and: (one, other) => one & other,
  lsh: (one, other) => one << other,
  rsh: (one, other) => one >>> other,
  xor: (one, other) => one ^ other,
};

/** A number, if no bit depends on the arguments. */
export function makeWord(bitAt: (bit: number) => Test): Word {
  const bits = Array.from({ length: 32 }, (_, bit) => bitAt(bit));
  if (!bits.every((bit) => 'value' in bit)) return bits;
  return bits.reduce((sum, bit, at) => (bit === TRUE ? sum + 2 ** at : sum), 0);
}

/** Gives `less`, `equal` or `greater`, as `one` stands to `other`. */
export function compare(
  diagrams: Diagrams,
  one: Word,
  other: Word,
  less: Test,
  equal: Test,
  greater: Test,
): Test {
  if (typeof one === 'number' && typeof other === 'number') {
    if (one === other) return equal;
    return one < other ? less : greater;
  }
  diagrams.allowComparison();
  let result = equal;
  for (let bit = 0; bit < 32; bit++) {
    const theirs = readBit(other, bit);
    const ifSet = diagrams.choose(theirs, result, greater);
    result = diagrams.choose(readBit(one, bit), ifSet, diagrams.choose(theirs, less, result));
  }
  return result;
}

/** @throws TooComplex for a product, a quotient or a shift that has no small diagram. */
export function calculate(diagrams: Diagrams, operation: AluOperation, one: Word, other: Word): Word {
  if (typeof one === 'number' && typeof other === 'number') return ON_NUMBERS[operation](one, other) >>> 0;
  switch (operation) {
    case 'and':
      return makeWord((bit) => diagrams.choose(readBit(one, bit), readBit(other, bit), FALSE));
    case 'or':
      return makeWord((bit) => diagrams.choose(readBit(one, bit), TRUE, readBit(other, bit)));
    case 'xor':
      return makeWord((bit) => differ(diagrams, readBit(one, bit), readBit(other, bit)));
    case 'add':
      return add(diagrams, one, other, FALSE);
    case 'sub':
      return add(diagrams, one, calculate(diagrams, 'xor', other, 0xffff_ffff), TRUE);
    case 'lsh':
    case 'rsh': {
      if (typeof other !== 'number') throw new TooComplex();
      const distance = operation === 'rsh' ? other % 32 : -(other % 32);
      return makeWord((bit) => readBit(one, bit + distance));
    }
    case 'mul':
    case 'div':
      throw new TooComplex();
  }
}

function add(diagrams: Diagrams, one: Word, other: Word, firstCarry: Test): Word {
  let carry = firstCarry;
  return makeWord((bit) => {
    const unequal = differ(diagrams, readBit(one, bit), readBit(other, bit));
    const sum = differ(diagrams, unequal, carry);
    carry = diagrams.choose(unequal, carry, readBit(one, bit));
    return sum;
  });
}

function differ(diagrams: Diagrams, one: Test, other: Test): Test {
  return diagrams.choose(one, diagrams.choose(other, FALSE, TRUE), other);
}

function readBit(word: Word, bit: number): Test {
  if (typeof word !== 'number') return word[bit] ?? FALSE;
  return (word >>> bit) & 1 ? TRUE : FALSE;
}
