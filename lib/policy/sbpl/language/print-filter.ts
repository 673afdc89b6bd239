import { PATH } from './fields.js';
import { type Filter, isCombination, type Leaf, readText } from './filter.js';

const COMBINATIONS = { all: 'require-all', any: 'require-any', none: 'require-not' } as const;

/** A filter as SBPL, with its params filled in. Past `longest` characters, the rest is left out. */
export function printFilter(filter: Filter, longest: number): string {
  if (!isCombination(filter)) return printLeaf(filter);
  let text = `(${COMBINATIONS[filter.kind]}`;
  for (const each of filter.filters) {
    if (text.length > longest) return `${text} …)`;
    text += ` ${printFilter(each, longest - text.length)}`;
  }
  return `${text})`;
}

function printLeaf(leaf: Leaf): string {
  switch (leaf.kind) {
    case 'address': {
      const { side, protocol = 'ip', family = '', localhost, port = '*' } = leaf;
      return `(${side} ${protocol}${family} "${localhost ? 'localhost' : '*'}:${port}")`;
    }
    case 'constant':
      return `(${leaf.field.name} ${leaf.name ?? leaf.number})`;
    case 'unix':
      return '(… unix-socket)';
    case 'unknown':
      return leaf.identity;
    default: {
      const { kind, field } = leaf;
      const name = field === PATH ? kind : `${field.name}-${kind}`.replace(/-literal$/, '');
      return `(${name} ${kind === 'regex' ? `#"${readText(leaf)}"` : JSON.stringify(readText(leaf))})`;
    }
  }
}
