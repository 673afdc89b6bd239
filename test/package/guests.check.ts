import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'vitest';
import { directory, Project, run, setting } from './project.js';

const GUESTS = [
  {
    arch: 'arm64',
    kernel: '6.1',
    abi: 2,
    qemu: 'qemu-system-aarch64 -machine virt -cpu cortex-a72',
    tty: 'ttyAMA0',
  },
  { arch: 'x64', kernel: '6.12', abi: 6, qemu: 'qemu-system-x86_64 -machine q35', tty: 'ttyS0' },
];

/** Boots a guest with no disk and no network device, and gives what its console showed. */
async function boot({ arch, qemu, tty }, project) {
  const files = join(setting('GUESTS'), arch);
  const overlay = directory();
  const initramfs = join(directory(), 'initramfs');
  cpSync(project.root, join(overlay, 'project'), { recursive: true, verbatimSymlinks: true });
  cpSync(project.path('init'), join(overlay, 'init'));
  // The kernel unpacks one archive after another.
  const append = '{ cat "$0" && find . | cpio --quiet -o -H newc; } >"$1"';
  await run('sh', ['-c', append, join(files, 'userland/initramfs'), initramfs], { cwd: overlay });
  const [program, ...machine] = qemu.split(' ');
  // The serial port drops bytes that a pipe has no room for.
  const screen = join(directory(), 'screen');
  await run(program, [
    ...machine,
    ...['-accel', 'tcg', '-m', '1536', '-nodefaults', '-nic', 'none', '-display', 'none', '-no-reboot'],
    ...['-serial', `file:${screen}`, '-kernel', join(files, 'kernel/image'), '-initrd', initramfs],
    // A busy host makes the timer check of an emulated PC fail.
    ...['-append', `console=${tty} loglevel=1 panic=-1 no_timer_check`],
  ]);
  return readFileSync(screen, 'utf8');
}

test.concurrent.for(GUESTS)(
  'Linux $kernel on $arch gives the results of this kernel, capped at ABI $abi',
  async (guest, { expect }) => {
    const project = await Project.withTarball();
    const here = JSON.parse(await project.node(['conformance.mjs', String(guest.abi)]));
    const screen = await boot(guest, project);
    const [line] = /^\{.*\}/m.exec(screen) ?? expect.fail(`the guest printed no results:\n${screen}`);
    const there = JSON.parse(line);

    expect(there).toMatchObject({
      arch: guest.arch,
      abi: guest.abi,
      release: expect.stringMatching(`^${guest.kernel}\\.`),
    });
    for (const [user, policies] of Object.entries(here.users)) {
      expect.soft(there.users[user], user).toEqual(policies);
      for (const [policy, steps] of Object.entries(there.users[user])) {
        const lines = Object.entries(steps)
          .map(([step, result]) => `${step}: ${result}`)
          .join('\n');
        // Two runs that fail alike are equal too.
        expect.soft(lines, `${user}, ${policy}`).toMatch(': allowed');
        expect.soft(lines, `${user}, ${policy}`).toMatch(/: (denied|bypassed)/);
        expect.soft(lines, `${user}, ${policy}`).not.toMatch('mismatch');
      }
    }
  },
);
