import { version } from '../../package.json';
import { suggestOrList } from '../support/suggest.js';
import { printableLines } from '../support/terminal.js';
import { main as doctor } from './commands/doctor.js';
import { main as lint } from './commands/lint.js';
import { main as predict } from './commands/predict.js';
import { main as run } from './commands/run.js';
import { Exit, Interrupted, UsageError } from './exit.js';
import { COMMAND_HELP, type CommandName, HELP } from './help.js';
import { write } from './output.js';

const COMMANDS: Readonly<Record<CommandName, (args: string[]) => Promise<number>>> = {
  run,
  predict,
  lint,
  // These two bring libraries that the others should not wait for.
  diff: async (args) => (await import('./commands/diff.js')).main(args),
  fuzz: async (args) => (await import('./commands/fuzz.js')).main(args),
  doctor,
};

/** Runs a command line, and gives its exit code. It never rejects. */
export async function dispatch([first, ...rest]: string[]): Promise<number> {
  // A failed write is reported to its own callback.
  for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});
  try {
    if (first === undefined) throw new UsageError(`a command is needed\n\n${HELP}`);
    if (first === '--version' || first === '-v') return await say(version);
    if (first === 'help' || isHelp(first)) return await say(rest[0] ? COMMAND_HELP[named(rest[0])] : HELP);
    const name = named(first);
    const options = rest.includes('--') ? rest.slice(0, rest.indexOf('--')) : rest;
    if (options.some(isHelp)) return await say(COMMAND_HELP[name]);
    return await COMMANDS[name](rest);
  } catch (error) {
    if (error instanceof Interrupted) return error.raiseAtExit();
    const message = error instanceof Error ? error.message : String(error);
    process.stderr.write(`policywitness: ${printableLines(message, '')}\n`);
    return Exit.unusable;
  }
}

function isHelp(word: string): boolean {
  return word === '--help' || word === '-h';
}

function named(word: string): CommandName {
  if (Object.hasOwn(COMMANDS, word)) return word as CommandName;
  throw new UsageError(`unknown command ${word}${suggestOrList(word, Object.keys(COMMANDS))}`);
}

async function say(text: string): Promise<number> {
  await write(`${text}\n`);
  return Exit.passed;
}
