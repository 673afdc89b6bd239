// `connect` through a proxy takes several exchanges, so the library leads it, after the rest of its batch.
import { NOT_RUN } from '../report/observation.js';
import type { JudgedStep } from '../report/step.js';
import { probeProxy } from '../routes/proxy/probe.js';
import type { RouteContext } from '../routes/route.js';
import type { Ask } from '../routes/sandbox.js';
import type { Access, PortAccess } from '../specimen/access.js';

export function usesProxy(access: Access | undefined): access is PortAccess {
  return access?.action === 'connect' && access.via !== undefined;
}

export async function addTunnels(
  steps: JudgedStep[],
  context: RouteContext,
  ask: Ask,
): Promise<JudgedStep[]> {
  const judged = [...steps];
  for (const [index, each] of steps.entries()) {
    const { access } = each.step;
    if (!usesProxy(access) || each.seen?.outcome !== 'unsupported') continue;
    const env = context.view?.env ?? new Map(Object.entries(process.env as Record<string, string>));
    const { verdict, reason, message, errno, control, controlErrno } = await probeProxy(
      access,
      env,
      context,
      ask,
    );
    const refusal = reason === 'unsupported' ? 'unsupported' : 'failed';
    const seen = {
      ...NOT_RUN,
      outcome: verdict === 'allowed' ? 'ok' : refusal,
      errno,
      control,
      controlErrno,
    } as const;
    judged[index] = { ...each, seen, judgement: { verdict, reason, message } };
  }
  return judged;
}
