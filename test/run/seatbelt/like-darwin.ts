import { afterAll, vi } from 'vitest';
import * as addon from '../../../lib/run/addon.js';
import { withCompiler } from '../../support/native.js';
import { buildStandIn } from './stand-in.js';

let standIn: ReturnType<typeof buildStandIn>;
afterAll(() => standIn?.directory.remove());

/** A test whose server, worker and validator are the stand-in build. */
export function withStandIn(title, body) {
  withCompiler(title, () => {
    standIn ??= buildStandIn({ likeDarwin: true });
    vi.spyOn(addon, 'workerPath').mockReturnValue(standIn.worker);
    return body(standIn);
  });
}
