export { loadPolicy } from './formats.js';
