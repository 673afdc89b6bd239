import { constants } from 'node:os';
import { expect, test } from 'vitest';
import { Note } from '../../lib/abi.js';
import { probe } from '../../lib/index.js';
import { landlockDeniesWith } from '../../lib/policy/landlock/model.js';
import { toSandboxCheck } from '../../lib/report/check.js';
import { applyGaps } from '../../lib/report/gaps.js';
import { NOT_RUN } from '../../lib/report/observation.js';
import { reportSteps } from '../../lib/report/step.js';
import { judgeAttempt } from '../../lib/report/verdict.js';
import { planStep } from '../../lib/specimen/plan.js';

// These are the states that a kernel cannot be brought to on demand.
const { EACCES, ENOSPC, EPERM } = constants.errno;
const refused = { outcome: 'failed', errno: EACCES, control: 'ok' };

function report(facts, predicted = 'deny', lowered = false, action = 'read') {
  const step = planStep(probe[action]('/f'), 'id');
  const decision = { outcome: predicted, rule: { text: '' } };
  const parts = [{ deniesWith: landlockDeniesWith, kills: false, lowered }];
  const prediction = { check: toSandboxCheck(step.query, decision), assessment: { decision } };
  const seen = { ...NOT_RUN, ...facts };
  const judged = {
    step,
    prediction,
    seen,
    released: true,
    judgement: judgeAttempt(step.access, seen, parts),
  };
  const [{ verdict, reason, mismatch }] = reportSteps([applyGaps(judged, parts)], 'kernel');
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

test('a conflict is a mismatch, in both directions', () => {
  expect(report({ outcome: 'ok' })).toBe('allowed, mismatch');
  expect(report(refused, 'allow')).toBe('denied, mismatch');
});

test('a lowered profile is never said to deny what it allows, and a hole in it is not hidden', () => {
  expect(report(refused, 'allow', true)).toBe('not_enforceable');
  expect(report({ outcome: 'ok' }, 'deny', true)).toBe('allowed, mismatch');
});

test.each(['unlink', 'rmdir'])('a refused %s that the policy allows may be the work of SELinux', (action) => {
  expect(report(refused, 'allow', false, action)).toBe('unexpected_error');
  expect(report(refused, 'deny', false, action)).toBe('denied');
});
