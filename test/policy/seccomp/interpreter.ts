export const AUDIT_ARCH = {
  x64: 0xc000003e,
  arm64: 0xc00000b7,
  x32: 0xc000003e,
  x86: 0x40000003,
  arm: 0x40000028,
};

/** What the kernel's classic BPF machine returns for one call. It checks the library's, so shares nothing. */
export function interpret(program, number, args = [], arch = AUDIT_ARCH[process.arch]) {
  const data = Buffer.alloc(64);
  data.writeUInt32LE(number, 0);
  data.writeUInt32LE(arch, 4);
  for (const [index, value] of args.entries()) data.writeBigUInt64LE(BigInt(value), 16 + 8 * index);
  const code = Buffer.from(program.buffer, program.byteOffset, program.byteLength);
  let accumulator = 0;
  for (let at = 0; ; at += 8) {
    const operand = code.readUInt32LE(at + 4);
    const skipped = (holds) => 8 * code[at + (holds ? 2 : 3)];
    const operation = code.readUInt16LE(at);
    if (operation === 0x06) return operand;
    if (operation === 0x20) accumulator = data.readUInt32LE(operand);
    else if (operation === 0x54) accumulator = (accumulator & operand) >>> 0;
    else if (operation === 0x05) at += 8 * operand;
    else if (operation === 0x15) at += skipped(accumulator === operand);
    else if (operation === 0x25) at += skipped(accumulator > operand);
    else if (operation === 0x35) at += skipped(accumulator >= operand);
    else throw new Error(`unknown instruction ${operation}`);
  }
}
