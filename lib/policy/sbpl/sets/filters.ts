import type { EntryType } from '../../disk.js';
import {
  and,
  EVERYTHING,
  type Language,
  literal,
  NOTHING,
  not,
  or,
  provided,
  type SetCondition,
  sequence,
  TARGETS,
  within,
} from '../../sets/index.js';
import { lacks, match, type Truth } from '../decision/match.js';
import { namedSubject, type Subject } from '../decision/subject.js';
import { systemCallName } from '../language/constants.js';
import { PATH, TARGET, VNODE_TYPE } from '../language/fields.js';
import {
  type ConstantFilter,
  type Filter,
  isCombination,
  isText,
  type Leaf,
  type RegexFilter,
  type TextFilter,
} from '../language/filter.js';
import type { Operation } from '../language/operations.js';
import { regexLanguage } from '../language/regex-language.js';
import { respell } from './spelling.js';

/** The accesses to which a filter is applied: all that is known of them but the value of the subject's field. */
export interface View {
  readonly operation: Operation;
  readonly subject: Subject;
  /** False where the field has no value, as for a socket without a path. */
  readonly valued: boolean;
}

export function doubt(key: string, description: string): Language {
  const condition: SetCondition = { key, kind: 'doubt', description };
  return provided(condition);
}

/** Turns filters into the languages of the values that they match. */
export class FilterTranslator {
  readonly #ignoreCase: boolean;
  readonly #texts = new Map<Leaf, Language>();
  readonly #links = new Map<Leaf, Language>();

  constructor(ignoreCase: boolean) {
    this.#ignoreCase = ignoreCase;
  }

  translate(filter: Filter, view: View): Language {
    if (!isCombination(filter)) return this.#translateLeaf(filter, view);
    const parts = filter.filters.map((each) => this.translate(each, view));
    if (filter.kind === 'all') return and(parts);
    return filter.kind === 'any' ? or(parts) : not(or(parts));
  }

  #translateLeaf(leaf: Leaf, { operation, subject, valued }: View): Language {
    const settle = (truth: Truth, values = EVERYTHING): Language => {
      if (truth === undefined) return and([values, doubtLeaf(leaf)]);
      return truth ? values : NOTHING;
    };
    const varies =
      valued && leaf.field && leaf.field === subject.field && !lacks(leaf.field, operation, subject);
    if (varies && (isText(leaf) || leaf.kind === 'regex')) return this.#translateText(leaf, subject.type);
    if (varies && leaf.kind === 'address') {
      // The port is all that varies, and a filter names at most one.
      const ask = (port: number): Truth =>
        match(leaf, operation, Object.assign(subject, { address: { ...subject.address, port } }));
      const port = literal(String(leaf.port ?? 0));
      const [named, others] = [ask(leaf.port ?? 0), ask(leaf.port === 1 ? 2 : 1)];
      return named === others ? settle(named) : or([settle(named, port), settle(others, not(port))]);
    }
    if (varies && leaf.kind === 'constant' && leaf.field === TARGET) {
      const ask = (target: string): Truth => match(leaf, operation, namedSubject(TARGET, target));
      return or(TARGETS.map((target) => settle(ask(target), literal(target))));
    }
    if (varies && leaf.kind === 'constant' && leaf.field !== VNODE_TYPE) return literal(nameConstant(leaf));
    return settle(match(leaf, operation, subject));
  }

  #translateText(leaf: TextFilter | RegexFilter, type: EntryType | undefined): Language {
    const links = type === 'symlink';
    const known = links ? this.#links : this.#texts;
    let language = known.get(leaf);
    if (language) return language;
    const ignoreCase = this.#ignoreCase && leaf.field === PATH;
    const onHost = (paths: Language): Language =>
      leaf.field === PATH ? respell(paths, ignoreCase, links) : paths;
    if (leaf.kind === 'regex') {
      language = onHost(regexLanguage(leaf.pattern.branches, ignoreCase));
    } else {
      const spellings = listOtherForms(leaf).map((text) =>
        and([onHost(textLanguage(leaf, text, ignoreCase)), OTHER_FORM]),
      );
      language = or([onHost(textLanguage(leaf, leaf.text, ignoreCase)), ...spellings]);
    }
    if (explainDoubt(leaf)) language = and([language, doubtLeaf(leaf)]);
    known.set(leaf, language);
    return language;
  }
}

const OTHER_FORM = doubt(
  'Unicode form',
  'a rule spells the accents of the path in another Unicode form (NFC or NFD), which is the same file on a Mac',
);

function listOtherForms({ field, text }: TextFilter): string[] {
  if (field !== PATH) return [];
  return [text.normalize('NFC'), text.normalize('NFD')].filter((other) => other !== text);
}

function textLanguage({ kind }: TextFilter, text: string, ignoreCase: boolean): Language {
  if (kind === 'subpath') return within(text, ignoreCase);
  return kind === 'literal' ? literal(text, ignoreCase) : sequence(literal(text, ignoreCase), EVERYTHING);
}

/** One text for all the ways of writing a constant, which a query takes as its value. */
function nameConstant({ field, name, number }: ConstantFilter): string {
  if (number === undefined) return name ?? '';
  if (field.name.endsWith('ctl-command')) return String(number & 0xffff);
  return (field.name === 'syscall-number' && systemCallName(number)) || String(number);
}

function explainDoubt(leaf: Leaf): string | undefined {
  if (leaf.kind === 'unknown') return leaf.cause;
  if (leaf.kind !== 'regex') return isText(leaf) ? leaf.doubt : undefined;
  const { unsupported } = leaf.pattern;
  return unsupported && `a regex has ${unsupported}, which a Mac does not read in the usual way`;
}

/** Equal filters have equal doubts, in whichever profile they stand. */
function doubtLeaf(leaf: Leaf): Language {
  const description = explainDoubt(leaf) ?? `it depends on a filter of the kind ${leaf.field?.name}`;
  return doubt(identifyFilter(leaf), description);
}

/** Equal only for filters that match the same. */
export function identifyFilter(filter: Filter): string {
  if (isCombination(filter)) return `(${filter.kind} ${filter.filters.map(identifyFilter).join(' ')})`;
  const value = identify(filter);
  return `(${filter.kind} ${filter.field?.name} ${value.length} ${value} ${isText(filter) && filter.doubt})`;
}

function identify(leaf: Leaf): string {
  switch (leaf.kind) {
    case 'unknown':
      return leaf.identity;
    case 'regex':
      return leaf.pattern.source;
    case 'constant':
      return nameConstant(leaf);
    case 'address':
      return [leaf.side, leaf.protocol, leaf.family, leaf.localhost, leaf.port].join();
    case 'unix':
      return '';
    default:
      return leaf.text;
  }
}
