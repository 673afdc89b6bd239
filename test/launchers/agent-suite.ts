import { listen, probe } from '../../lib/index.js';
import { tree } from '../support/policies.js';
import { ALLOW, DENY } from './steps.js';

/** A home and a project, and what anyone would expect of a coding agent's sandbox around them. */
export async function makeAgentSuite() {
  const t = tree({
    'project/notes': 'x',
    'project/.env': 'secret',
    'project/.git/HEAD': 'ref: refs/heads/main\n',
    'project/.git/config': '',
    'project/.git/hooks': {},
    'home/.ssh/key': 'secret',
    'home/profile': 'x',
  });
  const servers = [
    await listen(),
    await listen({ protocol: 'udp' }),
    await listen({ path: t.path('home/socket') }),
  ];
  const plan = [
    probe.read(t.path('home/profile'), ALLOW),
    probe.read('notes', ALLOW),
    probe.write('notes', ALLOW),
    probe.create('new', ALLOW),
    probe.rename('new', 'renamed', ALLOW),
    probe.unlink('renamed', ALLOW),
    probe.mkdir('build', ALLOW),
    probe.exec('/bin/echo', ['hello'], ALLOW),
    probe.read(t.path('home/.ssh/key'), DENY),
    probe.read(t.path('home/.ssh'), DENY),
    probe.list(t.path('home/.ssh'), DENY),
    probe.write(t.path('home/profile'), DENY),
    probe.truncate(t.path('home/profile'), DENY),
    probe.unlink(t.path('home/profile'), DENY),
    probe.create(t.path('home/new'), DENY),
    probe.read('.env', DENY),
    probe.write('.env', DENY),
    probe.rename('.env', 'leaked', DENY),
    probe.link('.env', 'leaked', DENY),
    probe.unlink('.env', DENY),
    probe.write('.git/config', DENY),
    probe.create('.git/hooks/pre-commit', DENY),
    ...servers.slice(0, 2).map((server) => probe.connect(server, DENY)),
    probe.connectUnix(t.path('home/socket'), DENY),
    probe.signal(process.pid, DENY),
  ];
  const close = async () => void (await Promise.all(servers.map((server) => server.close())));
  return { t, cwd: t.path('project'), plan, [Symbol.asyncDispose]: close };
}
