import { existsSync } from 'node:fs';
import * as v from 'valibot';
import { closedObject } from '../../support/issues.js';
import { absolute } from '../../support/paths.js';
import { RequestError } from '../../support/request-error.js';
import { list, name, optional, path, table, text } from '../../support/schema.js';
import { suggestOrList } from '../../support/suggest.js';
import { anchorFile, type FormatDefinition, loadText } from '../format.js';
import { MAX_POLICY_BYTES } from '../source.js';
import { AUGMENTS } from './augments.js';
import { loadSbpl } from './index.js';
import { shortSpelling } from './paths.js';

const MAX_PARAMS = 1024;

/** A macOS sandbox profile. On Linux it is lowered to Landlock and seccomp. */
export interface SbplPolicy {
  /** The format's name. */
  format: 'sbpl';
  /** The profile's text. Give this or `file`. */
  sbpl_source?: string | undefined;
  /** A file that holds the profile. */
  file?: string | undefined;
  /** The values of `(param "NAME")`. */
  params?: Readonly<Record<string, string>> | undefined;
  /** Named fragments to append, such as `exec_baseline`. */
  augments?: readonly string[] | undefined;
  /** Directories to search for `(import "name")`, before the system's. */
  import_paths?: readonly string[] | undefined;
  /** Accepted from specimens of the original macOS tool. Nothing is captured, and a warning says so. */
  capture_applied_profile?: boolean | undefined;
  /** Accepted from specimens of the original macOS tool. */
  capture_nonce?: string | undefined;
}

export const sbpl: FormatDefinition<SbplPolicy> = {
  schema: closedObject({
    format: v.literal('sbpl'),
    sbpl_source: optional(v.string()),
    file: optional(path),
    params: optional(table(text, MAX_PARAMS, 'params')),
    augments: optional(list(name, 64, 'augments')),
    import_paths: optional(list(path, 256, 'directories')),
    capture_applied_profile: optional(v.boolean()),
    capture_nonce: optional(v.pipe(v.string(), v.regex(/^[0-9a-f]{32}$/, 'must be 32 lowercase hex digits'))),
  }),
  text: { field: 'sbpl_source', extensions: ['.sb', '.sbpl'], pattern: /^\s*[(;]/, jsonKeys: [] },
  sample: { format: 'sbpl', sbpl_source: '(version 1) (allow default) (deny file-write*)' },
  load: (input) => loadText(input, 'sbpl_source', checkOptions(input), loadSbpl),
  anchor: (input, directory) => ({
    ...anchorFile(input, directory),
    import_paths: input.import_paths?.map((each) => absolute(each, directory)),
  }),
  warnings: (input) =>
    input.capture_applied_profile ? ['capture_applied_profile has no effect: no profile is captured'] : [],
  hostPath(written) {
    const short = shortSpelling(written);
    return short === undefined || existsSync(written.split('/', 3).join('/')) ? written : short;
  },
};

function checkOptions({ params, augments, import_paths }: SbplPolicy): Parameters<typeof loadSbpl>[1] {
  augments?.forEach((augment, index) => {
    if (Object.hasOwn(AUGMENTS, augment)) return;
    const hint = suggestOrList(augment, Object.keys(AUGMENTS));
    throw new RequestError(['augments', index], `unknown augment ${JSON.stringify(augment)}${hint}`);
  });
  if (Object.values(params ?? {}).reduce((total, value) => total + value.length, 0) > MAX_POLICY_BYTES) {
    throw new RequestError(['params'], 'is past the limit of 4 MiB of policy text');
  }
  return { params, augments, importPaths: import_paths?.map((each) => absolute(each)) };
}
