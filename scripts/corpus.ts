// Assembles other projects' SBPL profiles as their index says, for the tests and the benchmarks.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Other projects' policy files. They are read in place, and never committed. */
export const corpus = process.env.POLICYWITNESS_CORPUS ?? join(import.meta.dirname, '../../shared/corpus');

export interface CorpusProfile {
  readonly file: string;
  readonly text: string;
  readonly params: Record<string, string>;
}

interface Listed extends Omit<CorpusProfile, 'text'> {
  readonly prepend?: string;
  readonly after?: readonly string[];
  readonly substitute?: Readonly<Record<string, string>>;
}

export function sbplProfiles(): CorpusProfile[] {
  const read = (file: string): string => readFileSync(join(corpus, 'sbpl', file), 'utf8');
  const index: Listed[] = JSON.parse(read('index.json'));
  return index.map(({ file, prepend = '', after = [], substitute = {}, params }) => {
    const joined = prepend + [...after, file].map(read).join('\n');
    const text = Object.entries(substitute).reduce((all, [from, to]) => all.replaceAll(from, to), joined);
    return { file, text, params };
  });
}
