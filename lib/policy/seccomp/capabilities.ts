import { shorten } from '../../support/issues.js';
import { suggest } from '../../support/suggest.js';
import { words } from '../../support/words.js';
import { PolicyError } from '../errors.js';

export const CAPABILITIES: readonly string[] = listed(`
  CHOWN DAC_OVERRIDE DAC_READ_SEARCH FOWNER FSETID KILL SETGID SETUID SETPCAP LINUX_IMMUTABLE
  NET_BIND_SERVICE NET_BROADCAST NET_ADMIN NET_RAW IPC_LOCK IPC_OWNER SYS_MODULE SYS_RAWIO SYS_CHROOT
  SYS_PTRACE SYS_PACCT SYS_ADMIN SYS_BOOT SYS_NICE SYS_RESOURCE SYS_TIME SYS_TTY_CONFIG MKNOD LEASE
  AUDIT_WRITE AUDIT_CONTROL SETFCAP MAC_OVERRIDE MAC_ADMIN SYSLOG WAKE_ALARM BLOCK_SUSPEND AUDIT_READ
  PERFMON BPF CHECKPOINT_RESTORE`);

/** What a Docker container gets without `--cap-add` or `--cap-drop`. */
export const DOCKER_CAPABILITIES: readonly string[] = listed(`
  AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE NET_RAW SETFCAP SETGID SETPCAP
  SETUID SYS_CHROOT`);

/** Takes names as `--cap-add` does: in any case, with or without `CAP_`, or `ALL`. */
export function capabilitySet(names: readonly string[] = DOCKER_CAPABILITIES): ReadonlySet<string> {
  return new Set(
    names.flatMap((name) => {
      if (name.toUpperCase() === 'ALL') return CAPABILITIES;
      if (isCapability(canonical(name))) return canonical(name);
      throw new PolicyError(`capabilities: ${unknownCapability(name)}`);
    }),
  );
}

/** Inside a profile only the full name counts: a runtime compares the text, so any other never matches. */
export function isCapability(name: string): boolean {
  return CAPABILITIES.includes(name);
}

export function unknownCapability(name: string): string {
  return `unknown capability ${shorten(JSON.stringify(name))}${suggest(canonical(name), CAPABILITIES)}`;
}

function canonical(name: string): string {
  return name.toUpperCase().replace(/^(CAP_)?/, 'CAP_');
}

function listed(text: string): string[] {
  return words(text).map((name) => `CAP_${name}`);
}
