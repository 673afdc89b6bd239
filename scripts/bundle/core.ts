// Every entry point is built as if it imported this. The whole core then lands in one chunk, which loads
// sooner than one chunk for each set of entry points that share code.
import '../../lib/index.js';
