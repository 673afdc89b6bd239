const CODES = { red: 31, green: 32, yellow: 33, dim: 2 } as const;

export type Style = keyof typeof CODES;

/** A table's cell: text, or text with a style. */
export type Cell = string | readonly [text: string, style: Style | undefined];

/** Paths, rules and program output come from outside, and must not steer a terminal or fake a line. */
export function printable(text: string): string {
  return text.replace(/[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069]/gu, (character) => {
    const code = character.charCodeAt(0);
    if (character === '\n') return '\\n';
    return code < 256 ? `\\x${code.toString(16).padStart(2, '0')}` : `\\u${code.toString(16)}`;
  });
}

/** The same for text of several lines, which are indented after the first. */
export function printableLines(text: string, indent: string): string {
  return text.split(/\r?\n/).map(printable).join(`\n${indent}`);
}

export function paint(text: string, style: Style | undefined, color: boolean): string {
  return color && style && text ? `\x1b[${CODES[style]}m${text}\x1b[0m` : text;
}

/** Aligned lines. A cell wider than `widest` pushes its own row out, and no other. */
export function table(rows: readonly (readonly Cell[])[], color: boolean, widest = 72): string[] {
  const cells = rows.map((row) =>
    row.map((cell) =>
      typeof cell === 'string'
        ? { text: printable(cell), style: undefined }
        : { text: printable(cell[0]), style: cell[1] },
    ),
  );
  const widths: number[] = [];
  for (const row of cells) {
    row.forEach(({ text }, column) => {
      if (text.length <= widest) widths[column] = Math.max(widths[column] ?? 0, text.length);
    });
  }
  return cells.map((row) =>
    row
      .map(
        ({ text, style }, column) =>
          paint(text, style, color) + ' '.repeat(Math.max(0, (widths[column] ?? 0) - text.length)),
      )
      .join('  ')
      .trimEnd(),
  );
}
