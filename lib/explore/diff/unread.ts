import type { StackSets } from '../../policy/stack-sets.js';
import { type Draft, makeDraft } from './draft.js';

/** A doubt about the parts of a document that no model reads, if they differ. */
export function compareUnread(before: StackSets, after: StackSets): Draft[] {
  const read = ({ parts }: StackSets, name: string): string =>
    JSON.stringify(parts.flatMap((part) => part?.unread?.[name] ?? []));
  const fields = new Set(
    [...before.parts, ...after.parts].flatMap((part) => Object.keys(part?.unread ?? {})),
  );
  const names = [...fields].filter((name) => read(before, name) !== read(after, name));
  const doubt = `the configuration changed where it is not read: ${names.join(', ')}`;
  return names.length ? [makeDraft(undefined, { doubt, names })] : [];
}
