const MACHINES: Readonly<Record<number, string>> = { 62: 'x64', 183: 'arm64' };
const TYPES: Readonly<Record<number, string>> = { 2: 'executable', 3: 'library' };
const PT_DYNAMIC = 2;
const PT_INTERP = 3;
const SHT_DYNAMIC = 6;
const SHT_DYNSYM = 11;
const SHT_GNU_VERNEED = 0x6ffffffe;
const SHT_GNU_VERSYM = 0x6fffffff;
const DT_NEEDED = 1;
const STB_WEAK = 2;

export interface Elf {
  readonly arch: string | undefined;
  readonly type: string | undefined;
  readonly isStatic: boolean;
  readonly libraries: readonly string[];
  /** Such as `GLIBC_2.17`. */
  readonly versions: readonly string[];
  readonly exports: readonly string[];
  /** Symbols with no version, which no library at link time supplied: Node must. */
  readonly unversionedImports: readonly string[];
}

/** Reads a 64-bit little-endian ELF file, or gives undefined. */
export function readElf(bytes: Buffer): Elf | undefined {
  if (bytes.toString('latin1', 0, 6) !== '\x7fELF\x02\x01') return undefined;
  const u16 = (at: number): number => bytes.readUInt16LE(at);
  const u32 = (at: number): number => bytes.readUInt32LE(at);
  const table = (start: number, count: number, size: number): number[] =>
    Array.from({ length: count }, (_, index) => start + index * size);
  const sections = table(u32(40), u16(60), u16(58));
  const sectionOf = (type: number): number | undefined => sections.find((at) => u32(at + 4) === type);
  const entriesOf = (section: number | undefined): number[] =>
    section ? table(u32(section + 24), u32(section + 32) / u32(section + 56), u32(section + 56)) : [];

  const symbolSection = sectionOf(SHT_DYNSYM);
  const strings = symbolSection ? u32((sections[u32(symbolSection + 40)] as number) + 24) : 0;
  const text = (at: number): string =>
    bytes.toString('latin1', strings + u32(at), bytes.indexOf(0, strings + u32(at)));
  const symbols = entriesOf(symbolSection).map((at) => ({
    name: text(at),
    defined: u16(at + 6) !== 0,
    weak: bytes.readUInt8(at + 4) >> 4 === STB_WEAK,
  }));
  const versionOfSymbol = entriesOf(sectionOf(SHT_GNU_VERSYM)).map(u16);

  const versions: string[] = [];
  const needs = sectionOf(SHT_GNU_VERNEED);
  for (let left = needs ? u32(needs + 44) : 0, file = needs ? u32(needs + 24) : 0; left > 0; left--) {
    for (let index = 0, at = file + u32(file + 8); index < u16(file + 2); index++, at += u32(at + 12)) {
      versions.push(text(at + 8));
    }
    file += u32(file + 12);
  }

  return {
    arch: MACHINES[u16(18)],
    type: TYPES[u16(16)],
    isStatic: !table(u32(32), u16(56), u16(54)).some((at) => [PT_DYNAMIC, PT_INTERP].includes(u32(at))),
    libraries: entriesOf(sectionOf(SHT_DYNAMIC)).flatMap((at) => (u32(at) === DT_NEEDED ? text(at + 8) : [])),
    versions,
    exports: symbols.filter(({ defined }) => defined).map(({ name }) => name),
    unversionedImports: symbols
      .filter(
        ({ name, defined, weak }, index) => name && !defined && !weak && (versionOfSymbol[index] ?? 0) < 2,
      )
      .map(({ name }) => name),
  };
}
