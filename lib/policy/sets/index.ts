export { foldCase, type Range } from './characters.js';
export { assume, possibly, surely } from './conditions.js';
export { derive, findStems, matches } from './derive.js';
export {
  and,
  characters,
  EMPTY,
  EVERYTHING,
  type Language,
  literal,
  minus,
  NOTHING,
  not,
  or,
  provided,
  repeat,
  type SetCondition,
  sequence,
} from './language.js';
export { anyExcept, beneath, CANONICAL_PATHS, NAME, RELATIVE_PATHS, within } from './paths.js';
export { Allowance, findMember, SearchLimit } from './search.js';
export { combineOutcomes, type Outcomes, TextSet } from './text-set.js';
export {
  ABSTRACT_SOCKET,
  actionTopic,
  ENTRY_TYPES,
  listValues,
  pathTopic,
  pathTopics,
  portTopics,
  TARGETS,
  topicKey,
} from './topics.js';
export type {
  AccessSet,
  Clause,
  ClauseList,
  CompiledCalls,
  Example,
  PolicySets,
  SetOptions,
  Topic,
} from './types.js';
export { startWalk, type WalkState } from './walker.js';
