import { type Capabilities, capabilities } from '../../run/capabilities.js';
import { type Cell, table } from '../../support/terminal.js';
import { parse } from '../arguments.js';
import { Exit } from '../exit.js';
import { OUTPUT_OPTIONS, printer } from '../output.js';

export async function main(args: string[]): Promise<number> {
  const print = printer(parse('doctor', args, OUTPUT_OPTIONS, []).values);
  const host = capabilities();
  await print(host, (color) => formatCapabilities(host, color));
  return Exit.passed;
}

function formatCapabilities(host: Capabilities, color: boolean): string {
  const facts = [
    ['host', `${host.platform} ${host.release} ${host.arch}`],
    ['Landlock', host.landlock_abi ? `ABI ${host.landlock_abi}: ${host.landlock_rights.join(' ')}` : 'none'],
    ['libseccomp', host.libseccomp ?? 'none'],
    ['worker', host.worker ?? 'none'],
  ];
  const formats = Object.entries(host.formats).map(
    ([format, { enforceable, backend, lowered, reason }]): Cell[] => {
      if (!enforceable) return [['✗', 'red'], format, `cannot be enforced: ${reason}`];
      const how = format === 'command' ? 'the launcher that you name' : backend;
      return [
        ['✓', 'green'],
        format,
        lowered ? `lowered to ${how}; no evidence about Seatbelt` : `enforced by ${how}`,
      ];
    },
  );
  return [...table(facts, color), '', ...table(formats, color)].join('\n');
}
