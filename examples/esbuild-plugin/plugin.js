import { readFile } from 'node:fs/promises';
import { assertPolicy, PolicyAssertionError } from 'policywitness';

/** Imports `.sb` files as text, and fails the build if one does not meet the expectations in `probes`. */
export function sandboxProfiles({ params, probes }) {
  return {
    name: 'sandbox-profiles',
    setup(build) {
      build.onLoad({ filter: /\.sb$/ }, async ({ path }) => {
        try {
          await assertPolicy({ policy: { format: 'sbpl', file: path, params }, probe_plan: probes });
        } catch (error) {
          if (!(error instanceof PolicyAssertionError)) throw error;
          return { errors: [{ text: error.message }], watchFiles: [path] };
        }
        return { contents: await readFile(path), loader: 'text' };
      });
    },
  };
}
