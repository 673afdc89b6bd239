import { execFile } from 'node:child_process';
import {
  chmodSync,
  cpSync,
  mkdirSync,
  mkdtempSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll } from 'vitest';
import { root } from '../support/prerequisites.js';

export function setting(name) {
  const value = process.env[`POLICYWITNESS_${name}`];
  if (!value) throw new Error(`POLICYWITNESS_${name} is not set; run these checks through .ci/package`);
  return value;
}

export const NODES = ['20', '22', '24'].map((version) => ({ version, node: setting(`NODE${version}`) }));

/** Gives the standard output of a program that must succeed. */
export function run(program, args, options = {}): Promise<string> {
  return new Promise((resolve, reject) => {
    const limits = { maxBuffer: 2 ** 26, timeout: 840_000, killSignal: 'SIGKILL' };
    const child = execFile(program, args, { ...limits, ...options }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout),
    );
    child.stdin.end();
  });
}

const scratch = realpathSync(mkdtempSync(join(tmpdir(), 'policywitness-package-')));
// Some programs give up root before they load the package.
chmodSync(scratch, 0o755);
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

let count = 0;

export function directory() {
  const made = join(scratch, String(count++));
  mkdirSync(made);
  return made;
}

/** A user's project, outside the checkout, that holds the files of programs/. */
export class Project {
  readonly root = directory();

  constructor() {
    cpSync(join(import.meta.dirname, 'programs'), this.root, { recursive: true });
    this.write('package.json', '{ "name": "user", "private": true }');
  }

  /** Installs the tarball with no scripts, and with nothing but Node on the PATH. */
  static async withTarball(manager = 'npm', node = process.execPath) {
    const project = new Project();
    const PATH = directory();
    symlinkSync(node, join(PATH, 'node'));
    const cli = manager === 'npm' ? join(dirname(node), 'npm') : (await run('which', [manager])).trim();
    const args = [cli, 'add', '--ignore-scripts', '--prefer-offline', setting('TARBALL')];
    await run(node, args, { cwd: project.root, env: { ...process.env, PATH } });
    return project;
  }

  path(...names) {
    return join(this.root, ...names);
  }

  /** A path in the installed package. */
  installed(...names) {
    return this.path('node_modules/policywitness', ...names);
  }

  write(name, text) {
    writeFileSync(this.path(name), text);
  }

  /** Lends it packages of the checkout. */
  borrow(...names) {
    for (const name of names) {
      mkdirSync(dirname(this.path('node_modules', name)), { recursive: true });
      symlinkSync(join(root, 'node_modules', name), this.path('node_modules', name));
    }
  }

  /** Runs Node with no environment. */
  node(args, node = process.execPath) {
    return run(node, args, { cwd: this.root, env: {} });
  }

  /** What survey.mjs, or a program made from it, finds. */
  async survey(file = 'survey.mjs', node = process.execPath) {
    return JSON.parse(await this.node([file], node));
  }
}

/** The findings of survey.mjs, where all is well. */
export const PREDICTIONS = { regex: ['deny', 'allow'], toml: 'deny', faultAt: [2, 15], hint: true };
export const WORKING = {
  predictions: PREDICTIONS,
  outcome: 'ok',
  verdicts: ['allowed', 'denied'],
  error: null,
};
