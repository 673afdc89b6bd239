import { MAX_PLAN, SpanAt } from '../abi.js';
import { RequestError } from '../support/request-error.js';

/** Fills a plan: fixed tables at the front, and the data that their spans point to behind them. */
export class PlanWriter {
  #bytes: Buffer;
  #end: number;

  constructor(tablesSize: number, expectedData: number) {
    this.#bytes = Buffer.allocUnsafe(tablesSize + expectedData).fill(0);
    this.#end = tablesSize;
  }

  u16(at: number, value: number): void {
    this.#bytes[at] = value;
    this.#bytes[at + 1] = value >>> 8;
  }

  u32(at: number, value: number): void {
    this.u16(at, value);
    this.u16(at + 2, value >>> 16);
  }

  text(spanAt: number, text: string): void {
    this.#makeRoom(text.length * 3 + 1);
    this.#close(spanAt, this.#bytes.write(text, this.#end));
  }

  list(spanAt: number, items: readonly string[]): void {
    if (items.length) this.text(spanAt, `${items.join('\0')}\0`);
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

  /** Pads the plan, and writes its size at `sizeAt`. */
  finish(sizeAt: number): Uint8Array {
    this.#makeRoom(64);
    const size = (this.#end + 63) & ~63;
    this.u32(sizeAt, size);
    return this.#bytes.subarray(0, size);
  }

  #close(spanAt: number, length: number): void {
    this.u32(spanAt + SpanAt.offset, this.#end);
    this.u32(spanAt + SpanAt.length, length);
    this.#end += length + 1;
  }

  #makeRoom(size: number): void {
    const needed = this.#end + size;
    if (needed <= this.#bytes.length) return;
    if (needed > MAX_PLAN)
      throw new RequestError(['probe_plan'], 'is past the limit of 1 GiB of paths and arguments');
    const grown = Buffer.alloc(Math.min(MAX_PLAN, Math.max(needed, 2 * this.#bytes.length)));
    this.#bytes.copy(grown, 0, 0, this.#end);
    this.#bytes = grown;
  }
}
