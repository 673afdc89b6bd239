import profile from './agent.sb';

/** The command line that runs a program under the bundled profile, on a Mac. */
export const sandboxed = (work, argv) => ['sandbox-exec', '-D', `WORK=${work}`, '-p', profile, ...argv];
