/** Where in a policy a fault lies. */
export interface Place {
  /** Absent for inline text. */
  file?: string | undefined;
  /** Counted from 1. */
  line?: number | undefined;
  /** Counted from 1. */
  column?: number | undefined;
  /** A JSON pointer into a Landlock or seccomp document. */
  pointer?: string | undefined;
  /** The offending text. */
  text?: string | undefined;
}

/** A policy that cannot be read or does not compile. */
export class PolicyError extends Error {
  /** Tells it apart where `instanceof` cannot, as across module systems. */
  override readonly name = 'PolicyError';
  /** The message without its place. */
  readonly reason: string;
  /** The file that holds the fault; undefined for inline text. */
  readonly file: string | undefined;
  /** Counted from 1; undefined for a policy that was given as an object. */
  readonly line: number | undefined;
  /** Counted from 1. */
  readonly column: number | undefined;
  /** A JSON pointer into a Landlock or seccomp document. */
  readonly pointer: string | undefined;
  /** The offending text. */
  readonly text: string | undefined;

  constructor(reason: string, place: Place = {}) {
    const where = describePlace(place);
    super(`${where && `${where}: `}${reason}${place.text ? `, in ${place.text}` : ''}`);
    this.reason = reason;
    this.file = place.file;
    this.line = place.line;
    this.column = place.column;
    this.pointer = place.pointer;
    this.text = place.text;
  }
}

/** This host cannot enforce a policy's format. */
export class SandboxUnavailable extends Error {
  override readonly name = 'SandboxUnavailable';
}

/** `agent.sb:3:1`, `line 3, column 1`, a JSON pointer, or nothing. */
export function describePlace({ file, line, column, pointer }: Place): string {
  if (line === undefined) return [file, pointer].filter(Boolean).join(' at ');
  return file === undefined ? `line ${line}, column ${column}` : `${file}:${line}:${column}`;
}
