// Imported on demand, so that a run on Linux loads none of it, nor node:child_process.
export { stackBeyondModel } from './compile.js';
export { captureDenials } from './denial-log.js';
export { SeatbeltSession } from './session.js';
