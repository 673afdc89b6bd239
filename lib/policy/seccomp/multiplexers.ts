// On x86, `socketcall` and `ipc` each carry out several calls. Their first argument says which.
import { numbered } from '../../support/words.js';

const SOCKETCALL = `
  1 socket bind connect listen accept getsockname getpeername socketpair send recv sendto recvfrom shutdown
  setsockopt getsockopt sendmsg recvmsg accept4 recvmmsg sendmmsg`;

const IPC = '1 semop semget semctl semtimedop 11 msgsnd msgrcv msgget msgctl 21 shmat shmdt shmget shmctl';

/** For each multiplexer, the first argument that selects each of its calls. */
export const MULTIPLEXERS: ReadonlyMap<string, ReadonlyMap<string, number>> = new Map([
  ['socketcall', new Map(numbered('', SOCKETCALL))],
  ['ipc', new Map(numbered('', IPC))],
]);
