import {
  characters,
  EMPTY,
  EVERYTHING,
  type Language,
  literal,
  NOTHING,
  or,
  repeat,
  sequence,
} from '../../sets/index.js';
import type { Branches, Term } from './regex-syntax.js';

/**
 * What a piece of a regex matches depends on where it stands, since an anchor may be anywhere in it: in the
 * middle of the text, at its start, at its end, or over the whole of it. Each of the last three takes in the first.
 */
interface RegexPiece {
  readonly middle: Language;
  readonly start: Language;
  readonly end: Language;
  readonly whole: Language;
}

const anywhere = (middle: Language): RegexPiece => ({ middle, start: middle, end: middle, whole: middle });
const isUnanchored = ({ middle, start, end, whole }: RegexPiece): boolean =>
  start === middle && end === middle && whole === middle;

const START: RegexPiece = { middle: NOTHING, start: EMPTY, end: NOTHING, whole: EMPTY };
const END: RegexPiece = { middle: NOTHING, start: NOTHING, end: EMPTY, whole: EMPTY };

/** The texts in which a regex finds a match. */
export function regexLanguage(branches: Branches, ignoreCase: boolean): Language {
  return or(
    branches.map((terms) => {
      const { middle, start, end, whole } = translateTerms(terms, ignoreCase);
      return or([
        sequence(EVERYTHING, middle, EVERYTHING),
        start === middle ? NOTHING : sequence(start, EVERYTHING),
        end === middle ? NOTHING : sequence(EVERYTHING, end),
        whole === start || whole === end ? NOTHING : whole,
      ]);
    }),
  );
}

function translateTerms(terms: readonly Term[], ignoreCase: boolean): RegexPiece {
  const pieces: RegexPiece[] = [];
  let text = '';
  for (const term of terms) {
    if (term.kind === 'character' && term.repeat === '') {
      text += term.text;
      continue;
    }
    if (text) pieces.push(anywhere(literal(text, ignoreCase)));
    pieces.push(repeatPiece(translateTerm(term, ignoreCase), term.repeat));
    text = '';
  }
  return pieces.reduceRight((tail, head) => concatenate(head, tail), anywhere(literal(text, ignoreCase)));
}

function translateTerm(term: Term, ignoreCase: boolean): RegexPiece {
  switch (term.kind) {
    case 'character':
      return anywhere(literal(term.text, ignoreCase));
    case 'set':
      return anywhere(characters(term.ranges, { negated: term.negated, ignoreCase }));
    case 'never':
      return anywhere(NOTHING);
    case 'start':
      return START;
    case 'end':
      return END;
    case 'group':
      return unite(term.branches.map((terms) => translateTerms(terms, ignoreCase)));
  }
}

function unite(pieces: readonly RegexPiece[]): RegexPiece {
  const at = (place: keyof RegexPiece): Language => or(pieces.map((piece) => piece[place]));
  return { middle: at('middle'), start: at('start'), end: at('end'), whole: at('whole') };
}

/** Where one piece matches nothing but the empty text, the other touches the same end as it does. */
function concatenate(head: RegexPiece, tail: RegexPiece): RegexPiece {
  if (isUnanchored(head) && isUnanchored(tail)) return anywhere(sequence(head.middle, tail.middle));
  const join = (first: Language, second: Language, place: keyof RegexPiece): Language =>
    or([
      sequence(first, second),
      first.nullable && tail[place] !== second ? tail[place] : NOTHING,
      second.nullable && head[place] !== first ? head[place] : NOTHING,
      head[place].nullable && tail[place].nullable && !(first.nullable && second.nullable) ? EMPTY : NOTHING,
    ]);
  return {
    middle: sequence(head.middle, tail.middle),
    start: join(head.start, tail.middle, 'start'),
    end: join(head.middle, tail.end, 'end'),
    whole: join(head.start, tail.end, 'whole'),
  };
}

function repeatPiece(piece: RegexPiece, count: string): RegexPiece {
  if (count === '') return piece;
  if (count === '?') return unite([anywhere(EMPTY), piece]);
  if (count === '+') return concatenate(piece, repeatPiece(piece, '*'));
  const between = repeat(piece.middle);
  if (isUnanchored(piece)) return anywhere(between);
  // Of the rounds that match anything, only the first can touch the start and only the last the end.
  const rounds = (first: Language, last: Language, only: Language): Language =>
    or([EMPTY, only, sequence(first, between, last)]);
  return {
    middle: between,
    start: rounds(piece.start, piece.middle, piece.start),
    end: rounds(piece.middle, piece.end, piece.end),
    whole: rounds(piece.start, piece.end, piece.whole),
  };
}
