import { findFormat, type PolicyInput, type SinglePolicy } from '../../policy/formats.js';
import type { Rule } from '../../policy/policy.js';
import { readSource } from '../../policy/source.js';
import { printable } from '../../support/terminal.js';

const WIDTH = 100;

/** The source line at a place in a policy, and a caret beneath it. Nothing, where there is no such text. */
export function excerpt(place: Omit<Rule, 'text'>, policy: PolicyInput): string[] {
  const { line, column = 1 } = place;
  const text = line === undefined ? undefined : findSource(place, policy)?.split(/\r\n?|\n/)[line - 1];
  if (!text?.trim()) return [];
  // A generated policy is often one long line.
  const start = column > WIDTH / 2 && text.length > WIDTH ? column - 1 - WIDTH / 5 : 0;
  const shown = (end: number): string =>
    (start ? '…' : '') + printable(text.slice(start, end).replaceAll('\t', '  '));
  const gutter = String(line);
  return [
    `${gutter} | ${shown(start + WIDTH)}${text.length > start + WIDTH ? '…' : ''}`,
    `${' '.repeat(gutter.length)} | ${' '.repeat(shown(column - 1).length)}^`,
  ];
}

function findSource({ file, layer }: Omit<Rule, 'text'>, policy: PolicyInput): string | undefined {
  if (file !== undefined) {
    try {
      return readSource(file).text;
    } catch {
      return undefined;
    }
  }
  const layers = [policy].flat();
  // An error in a stack does not say which policy it is in, and another one's line would mislead.
  const single = layer === undefined && layers.length > 1 ? undefined : layers[layer ?? 0];
  const inline = single && readInline(single);
  return typeof inline === 'string' ? inline.replace(/^\uFEFF/, '') : undefined;
}

function readInline(policy: SinglePolicy): unknown {
  // A run that failed may have failed for its unknown format.
  const field = findFormat(policy)?.text?.field;
  return field && Reflect.get(policy, field);
}
