import { build } from 'esbuild';
import { fixture, probe } from 'policywitness';
import { sandboxProfiles } from './plugin.js';

const home = fixture({ '.ssh/id_ed25519': 'not a real key', 'work/notes.txt': 'hello' });

const profiles = sandboxProfiles({
  params: { WORK: home.path('work') },
  probes: [
    probe.write(home.path('work/notes.txt'), { expect: 'allow' }),
    probe.read(home.path('.ssh/id_ed25519'), { expect: 'deny' }),
  ],
});

try {
  await build({
    entryPoints: ['src/app.js'],
    outdir: 'dist',
    bundle: true,
    format: 'esm',
    plugins: [profiles],
  });
} catch (error) {
  // esbuild has printed the errors of a build.
  if (!error.errors) throw error;
  process.exitCode = 1;
}
