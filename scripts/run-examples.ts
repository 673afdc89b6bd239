// Runs each project in examples/ as a user would: outside this repository, against the packed package.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';

const examples = fileURLToPath(new URL('../examples', import.meta.url));
const known = readdirSync(examples).filter((name) => existsSync(join(examples, name, 'package.json')));
const [tarball, ...chosen] = process.argv.slice(2);

if (!tarball || !existsSync(tarball) || chosen.some((name) => !known.includes(name))) {
  console.error(`Usage: tsx scripts/run-examples.ts <tarball> [${known.join(' | ')}]...`);
  process.exit(2);
}

const results = (chosen.length ? chosen : known).map((name) => ({
  name,
  ok: passes(name, resolve(tarball)),
}));
console.log(`\n${results.map(({ name, ok }) => `${ok ? 'passed' : 'FAILED'}  ${name}`).join('\n')}`);
process.exitCode = results.every(({ ok }) => ok) ? 0 : 1;

function passes(name: string, packed: string): boolean {
  console.log(`\n== examples/${name}`);
  const cwd = mkdtempSync(join(tmpdir(), `policywitness-example-${name}-`));
  const npm = (...args: string[]): boolean => spawnSync('npm', args, { cwd, stdio: 'inherit' }).status === 0;
  try {
    cpSync(join(examples, name), cwd, {
      recursive: true,
      filter: (path) => basename(path) !== 'node_modules',
    });
    return npm('install', '--no-audit', '--no-fund', '--save-dev', packed) && npm('test');
  } finally {
    rmSync(cwd, { recursive: true, force: true });
  }
}
