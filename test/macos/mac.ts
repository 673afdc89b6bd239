import { test } from 'vitest';

/** `test` on a Mac. Elsewhere it skips by name, even under POLICYWITNESS_REQUIRE_ALL=1: no package supplies one. */
export function onMac(title, body) {
  if (process.platform === 'darwin') test(title, body);
  else test.skip(`${title} (needs macOS)`, body);
}

export const profile = (version, rules) => ({
  format: 'sbpl',
  sbpl_source: `(version ${version})\n${rules}`,
});
