import { SpanAt } from '../../abi.js';
import { encodePath } from '../../support/path-bytes.js';

/** Fills a setup or a batch: fixed tables at the front, and the data that their spans point to behind them. */
export class BlockWriter {
  #bytes: Buffer;
  #end: number;

  constructor(tablesSize: number, expectedData: number) {
    this.#bytes = Buffer.allocUnsafe(tablesSize + expectedData).fill(0);
    this.#end = tablesSize;
  }

  u16(at: number, value: number): void {
    this.#bytes.writeUInt16LE(value, at);
  }

  u32(at: number, value: number): void {
    this.#bytes.writeUInt32LE(value >>> 0, at);
  }

  u64(at: number, value: bigint): void {
    this.#bytes.writeBigUInt64LE(value, at);
  }

  text(spanAt: number, text: string | undefined): void {
    if (!text) return;
    const encoded = encodePath(text);
    if (typeof encoded === 'string') {
      this.#makeRoom(text.length * 3 + 1);
      this.#close(spanAt, this.#bytes.write(text, this.#end));
    } else {
      this.bytes(spanAt, encoded);
    }
  }

  list(spanAt: number, items: readonly string[]): void {
    this.text(spanAt, joinList(items));
  }

  bytes(spanAt: number, bytes: Uint8Array): void {
    const start = this.table(spanAt, bytes.length);
    this.#bytes.set(bytes, start);
  }

  /** Sets zeroed, aligned room aside, and gives its offset. */
  table(spanAt: number, size: number): number {
    this.#makeRoom(size + 9);
    this.#end = (this.#end + 7) & ~7;
    const start = this.#end;
    this.#close(spanAt, size);
    return start;
  }

  get size(): number {
    return this.#end;
  }

  finish(): Uint8Array {
    return this.#bytes.subarray(0, this.#end);
  }

  #close(spanAt: number, length: number): void {
    this.u32(spanAt + SpanAt.offset, this.#end);
    this.u32(spanAt + SpanAt.length, length);
    this.#end += length + 1;
  }

  #makeRoom(size: number): void {
    const needed = this.#end + size;
    if (needed <= this.#bytes.length) return;
    const grown = Buffer.alloc(Math.max(needed, 2 * this.#bytes.length));
    this.#bytes.copy(grown, 0, 0, this.#end);
    this.#bytes = grown;
  }
}

/** A list is NUL-terminated strings end to end. */
export function joinList(items: readonly string[]): string {
  return items.length ? `${items.join('\0')}\0` : '';
}
