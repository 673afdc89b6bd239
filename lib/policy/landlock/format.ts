import * as v from 'valibot';
import { closedObject } from '../../support/issues.js';
import { document, integer, optional, path } from '../../support/schema.js';
import { anchorFile, type FormatDefinition, loadText } from '../format.js';
import { loadLandlock } from './index.js';

/** A Landlock ruleset in the landlockconfig format. */
export interface LandlockPolicy {
  /** The format's name. */
  format: 'landlock';
  /** An object, or JSON or TOML text. Give this or `file`. */
  config?: object | string | undefined;
  /** A JSON or TOML file that holds the configuration. */
  file?: string | undefined;
  /** Act as a kernel of at most this Landlock ABI. */
  abi?: number | undefined;
}

export const landlock: FormatDefinition<LandlockPolicy> = {
  schema: closedObject({
    format: v.literal('landlock'),
    config: optional(document),
    file: optional(path),
    abi: optional(integer(0, 2 ** 31 - 1)),
  }),
  text: {
    field: 'config',
    extensions: ['.toml'],
    pattern: /^[ \t]*\[\[[ \t]*(ruleset|path_beneath|net_port)\b/m,
    jsonKeys: ['ruleset', 'pathBeneath', 'netPort', 'variable'],
  },
  sample: { format: 'landlock', config: { ruleset: [{ handledAccessFs: ['execute'] }] } },
  load: (input) =>
    loadText(input, 'config', { written: typeof input.config !== 'object', abi: input.abi }, loadLandlock),
  anchor: anchorFile,
};
