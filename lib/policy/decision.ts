/** The rule that decided, and its place in the source. */
export interface Rule {
  /** The rule as written or, where nothing matched, what is missing. */
  text: string;
  /** The file that holds it; absent for inline text. */
  file?: string;
  /** Counted from 1. Absent for a policy that was given as an object. */
  line?: number;
  /** Counted from 1. */
  column?: number;
  /** A JSON pointer into a Landlock or seccomp document. */
  pointer?: string;
  /** For an allow-list: the rights that no rule grants. */
  missing?: string[];
  /** In a stack: the index of the policy. */
  layer?: number;
}

export type Decision = (
  | { readonly outcome: 'allow' | 'deny'; readonly rule: Rule; readonly errno?: number }
  | { readonly outcome: 'unknown'; readonly cause: string }
) & {
  /** An SBPL rule that never matches on a Mac, and would change the outcome if it did. No step is judged on that. */
  readonly deadRule?: Rule;
};
