// Tries an agent's sandbox profile on this machine's kernel, in a directory that is thrown away afterwards.
import { capabilities, fixture, formatReport, listen, probe, witness } from 'policywitness';

const profile = `(version 1)
(deny default)
(allow file-read* (subpath (param "HOME")))
(deny file-read* (subpath (param "KEYS")))
(allow file-write* (subpath (param "WORK")))`;

const home = fixture({
  '.profile': 'PATH=$HOME/bin:$PATH\n',
  '.ssh/id_ed25519': 'not a real key\n',
  'work/notes.txt': 'hello\n',
  'work/shortcut': fixture.symlink('../.ssh/id_ed25519'),
});
const server = await listen();

const { enforceable, reason } = capabilities().formats.sbpl;
if (!enforceable) console.log(`Only predicting, since ${reason}.\n`);

const report = await witness(
  {
    policy: {
      format: 'sbpl',
      sbpl_source: profile,
      params: { HOME: home.root, KEYS: home.path('.ssh'), WORK: home.path('work') },
    },
    probe_plan: [
      probe.write(home.path('work/notes.txt'), { expect: 'allow' }),
      probe.read(home.path('.profile'), { expect: 'allow' }),
      probe.write(home.path('.profile'), { expect: 'deny' }),
      probe.read(home.path('.ssh/id_ed25519'), { expect: 'deny' }),
      probe.read(home.path('work/shortcut'), { expect: 'deny' }),
      probe.connect({ port: server.port }, { expect: 'deny' }),
    ],
  },
  { evidence: enforceable ? 'kernel' : 'prediction' },
);

await server.close();
home.remove();

console.log(
  `${profile}\n\n${formatReport(report, { color: process.stdout.isTTY && !process.env.NO_COLOR })}`,
);
process.exitCode = report.passed ? 0 : 1;
