// Type-checks every `js` and `ts` block of the manual against the built package, and runs those of the
// README and of the first page, which a new user copies.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';

// Inside the checkout, so that `policywitness` resolves to this package.
const SCRATCH = 'api-docs/.blocks';
const RUN = ['README.md', 'api-docs/getting-started.md'];
const pages = [
  'README.md',
  ...readdirSync('api-docs').flatMap((name) => (name.endsWith('.md') ? `api-docs/${name}` : [])),
];

function checkLinks(page: string, text: string): void {
  for (const [, target = ''] of text.matchAll(/\]\((?!\w+:|#)([^)#\s]+)[^)]*\)/g)) {
    if (!existsSync(join(dirname(page), target)))
      throw new Error(`${page} links to ${target}, which does not exist`);
  }
}

rmSync(SCRATCH, { recursive: true, force: true });
mkdirSync(SCRATCH);
try {
  const blocks = pages.flatMap((page) => {
    const text = readFileSync(page, 'utf8');
    checkLinks(page, text.replace(/^```.*?^```/gms, ''));
    return Array.from(text.matchAll(/^```(js|ts)\n(.*?)^```/gms), ({ 1: language, 2: code = '', index }) => {
      const line = text.slice(0, index).split('\n').length;
      const file = join(SCRATCH, `${basename(page, '.md')}-${line}.${language === 'js' ? 'mjs' : 'mts'}`);
      writeFileSync(file, code);
      return { file, runs: language === 'js' && RUN.includes(page) && !code.includes("from 'vitest'") };
    });
  });
  const compilerOptions = {
    module: 'NodeNext',
    moduleResolution: 'NodeNext',
    checkJs: true,
    noUnusedLocals: false,
    verbatimModuleSyntax: false,
  };
  writeFileSync(
    join(SCRATCH, 'tsconfig.json'),
    JSON.stringify({ extends: '../../tsconfig.json', compilerOptions, include: ['*'] }),
  );
  execFileSync('npx', ['tsc', '-p', SCRATCH], { stdio: 'inherit' });
  const programs = blocks.filter(({ runs }) => runs);
  for (const { file } of programs) execFileSync(process.execPath, [file], { stdio: 'inherit' });
  console.log(`${blocks.length} blocks type-checked, ${programs.length} of them run`);
} finally {
  rmSync(SCRATCH, { recursive: true });
}
