import type { Options, Values } from './arguments.js';
import { UsageError } from './exit.js';

export const OUTPUT_OPTIONS = { json: { type: 'boolean' }, table: { type: 'boolean' } } satisfies Options;

const CHUNK = 1 << 16;

export type Print = (result: object, format: (color: boolean) => string) => Promise<void>;

/** How a result is printed: for people on a terminal, and as JSON anywhere else. @throws UsageError */
export function printer({ json, table }: Values<typeof OUTPUT_OPTIONS>): Print {
  if (json && table) throw new UsageError('--json and --table cannot be given together');
  const { isTTY = false } = process.stdout;
  if (json || !(table || isTTY)) return writeJson;
  const color = isTTY && !process.env.NO_COLOR && process.env.TERM !== 'dumb';
  return async (_, format) => void (await write(`${format(color)}\n`));
}

/** Resolves when the text has been taken, and to false if the reader has gone, as `head` does. */
export function write(text: string): Promise<boolean> {
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (error?: NodeJS.ErrnoException | null) => {
      if (!error || error.code === 'EPIPE' || error.code === 'ECONNRESET') resolve(!error);
      else reject(new Error(`cannot write the output: ${error.message}`));
    });
  });
}

async function writeJson(result: object): Promise<void> {
  let pending = '';
  for (const piece of jsonPieces(result, '')) {
    pending += piece;
    if (pending.length < CHUNK) continue;
    if (!(await write(pending))) return;
    pending = '';
  }
  await write(`${pending}\n`);
}

/** `JSON.stringify(value, null, 2)` in pieces, since a large report is longer than a string can be. */
function* jsonPieces(value: unknown, indent: string): Generator<string> {
  const inner = `${indent}  `;
  if (Array.isArray(value) && value.length > 0) {
    for (const [index, item] of value.entries())
      yield `${index ? ',' : '['}\n${inner}${indented(item, inner)}`;
    yield `\n${indent}]`;
  } else if (indent === '' && !Array.isArray(value)) {
    const entries = Object.entries(value as object).filter(([, item]) => item !== undefined);
    yield '{';
    for (const [index, [key, item]] of entries.entries()) {
      yield `${index ? ',' : ''}\n${inner}${JSON.stringify(key)}: `;
      yield* jsonPieces(item, inner);
    }
    yield '\n}';
  } else {
    yield indented(value, indent);
  }
}

function indented(value: unknown, indent: string): string {
  return JSON.stringify(value, null, 2).replaceAll('\n', `\n${indent}`);
}
