/** Texts that a policy can have appended to its source, by name. */
export const AUGMENTS: Readonly<Record<string, string>> = {
  // What a dynamically linked program needs in order to start under (deny default).
  exec_baseline: '(allow process-exec*)\n(allow process-fork)\n(allow file-read*)\n',
};
