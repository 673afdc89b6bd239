import { constants } from 'node:os';
import { expect, test } from 'vitest';
import { Note } from '../../lib/abi.js';
import { probe } from '../../lib/index.js';
import { landlockDeniesWith } from '../../lib/policy/landlock/model.js';
import { checkOf } from '../../lib/report/check.js';
import { stepReport } from '../../lib/report/step.js';
import { NOT_RUN } from '../../lib/run/results.js';
import { planStep } from '../../lib/specimen/accept.js';

// These are the states that a kernel cannot be brought to on demand.
const { EACCES, ENOSPC, EPERM } = constants.errno;
const refused = { outcome: 'failed', errno: EACCES, control: 'ok' };

function report(seen, predicted = 'deny', lowered = false, action = 'read') {
  const step = planStep(probe[action]('/f'), 'id');
  const decision = { outcome: predicted, rule: { text: '' } };
  const backend = { deniesWith: landlockDeniesWith, kills: false, lowered };
  const forecast = { check: checkOf(step.query, decision), assessment: { decision } };
  const { verdict, reason, mismatch } = stepReport(
    step,
    forecast,
    { ...NOT_RUN, ...seen },
    { backend, released: true, unlinked: new Set() },
  );
  return `${reason ?? verdict}${mismatch ? ', mismatch' : ''}`;
}

test('a denial needs the right errno and a control that met the same object', () => {
  expect(report(refused)).toBe('denied');
  expect(report({ ...refused, errno: ENOSPC })).toBe('unexpected_error');
  expect(report({ ...refused, errno: EPERM })).toBe('unexpected_error');
  expect(report({ ...refused, outcome: 'killed' })).toBe('unexpected_error');
  expect(report({ ...refused, outcome: 'harnessFailed' })).toBe('unexpected_error');
  expect(report({ ...refused, notes: Note.unstable })).toBe('control_failed');
  for (const control of ['notRun', 'failed', 'killed', 'harnessFailed', 'unsupported']) {
    expect(report({ ...refused, control })).toBe('control_failed');
  }
});

test('a conflict is a mismatch, in both directions, unless an earlier step changed the target', () => {
  expect(report({ outcome: 'ok' })).toBe('allowed, mismatch');
  expect(report(refused, 'allow')).toBe('denied, mismatch');
  expect(report({ outcome: 'ok', notes: Note.changed })).toBe('allowed');
});

test('a lowered profile is never said to deny what it allows, and a hole in it is not hidden', () => {
  expect(report(refused, 'allow', true)).toBe('not_enforceable');
  expect(report({ ...refused, notes: Note.changed | Note.moved }, 'deny', true)).toBe('not_enforceable');
  expect(report({ ...refused, notes: Note.changed | Note.retyped }, 'deny', true)).toBe('not_enforceable');
  expect(report({ outcome: 'ok' }, 'deny', true)).toBe('allowed, mismatch');
});

test.each(['unlink', 'rmdir'])('a refused %s that the policy allows may be the work of SELinux', (action) => {
  expect(report(refused, 'allow', false, action)).toBe('unexpected_error');
  expect(report(refused, 'deny', false, action)).toBe('denied');
  expect(report({ ...refused, notes: Note.changed }, 'allow', false, action)).toBe('denied');
});
