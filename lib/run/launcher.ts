export { shellQuote } from './launcher/compose.js';
