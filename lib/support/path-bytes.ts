// A file's name is bytes. Where they are not UTF-8, each byte from 0x80 on is kept in a string as a lone
// surrogate, from U+DC80 on, which no real text holds.
import { isUtf8 } from 'node:buffer';

const ESCAPE = 0xdc00;
const ESCAPED_BYTE = /([\udc80-\udcff])/u;

export function decodePath(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  const names = bytes.toString('latin1').split('/');
  return names.map((name) => decodeName(Buffer.from(name, 'latin1'))).join('/');
}

function decodeName(bytes: Buffer): string {
  if (isUtf8(bytes)) return bytes.toString();
  return String.fromCharCode(...Array.from(bytes, (byte) => (byte < 0x80 ? byte : ESCAPE + byte)));
}

export function isUtf8Path(path: string): boolean {
  return !ESCAPED_BYTE.test(path);
}

/** The path as node:fs must get it. */
export function encodePath(path: string): string | Buffer {
  if (isUtf8Path(path)) return path;
  // The pieces are text and escaped bytes in turn.
  const pieces = path.split(ESCAPED_BYTE);
  return Buffer.concat(
    pieces.map((piece, index) => (index % 2 ? Buffer.of(piece.charCodeAt(0) - ESCAPE) : Buffer.from(piece))),
  );
}
