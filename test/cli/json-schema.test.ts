import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as v from 'valibot';
import { expect, test } from 'vitest';
import { fixture, probe, specimenSchema } from '../../lib/index.js';
import { root } from '../support/prerequisites.js';

const schema = generate();

function generate() {
  const directory = fixture();
  const file = directory.path('schema.json');
  execFileSync(process.execPath, ['--import', 'tsx', join(root, 'scripts/json-schema.ts'), file], {
    cwd: root,
  });
  const text = readFileSync(file, 'utf8');
  directory.remove();
  return JSON.parse(text);
}

function typeOf(value) {
  if (value === null) return 'null';
  return Array.isArray(value) ? 'array' : typeof value;
}

const on = (type, check) => (rule, value, node) => typeOf(value) !== type || check(rule, value, node);
const annotation = () => true;

/** The draft 7 keywords that the schema uses. Any other throws, so that none is ignored. */
const KEYWORDS = {
  $schema: annotation,
  title: annotation,
  examples: annotation,
  type: (type, value) => (type === 'integer' ? Number.isInteger(value) : typeOf(value) === type),
  const: (only, value) => value === only,
  enum: (values, value) => values.includes(value),
  not: (node, value) => !fits(node, value),
  allOf: (nodes, value) => nodes.every((node) => fits(node, value)),
  anyOf: (nodes, value) => nodes.some((node) => fits(node, value)),
  oneOf: (nodes, value) => nodes.filter((node) => fits(node, value)).length === 1,
  minimum: on('number', (least, value) => value >= least),
  maximum: on('number', (most, value) => value <= most),
  minLength: on('string', (least, value) => value.length >= least),
  maxLength: on('string', (most, value) => value.length <= most),
  pattern: on('string', (pattern, value) => new RegExp(pattern, 'u').test(value)),
  minItems: on('array', (least, value) => value.length >= least),
  maxItems: on('array', (most, value) => value.length <= most),
  items: on('array', (node, value) => value.every((item) => fits(node, item))),
  required: on('object', (keys, value) => keys.every((key) => key in value)),
  propertyNames: on('object', (node, value) => Object.keys(value).every((key) => fits(node, key))),
  properties: on('object', (nodes, value) =>
    Object.keys(value).every((key) => fits(nodes[key] ?? {}, value[key])),
  ),
  additionalProperties: on('object', (node, value, { properties = {} }) =>
    Object.keys(value).every((key) => key in properties || (node && fits(node, value[key]))),
  ),
};

function fits(node, value) {
  return Object.entries(node).every(([keyword, rule]) => KEYWORDS[keyword](rule, value, node));
}

const sbpl = { format: 'sbpl', file: 'a.sb', params: { A: 'a' }, augments: ['exec_baseline'] };
const withPolicy = (policy) => ({ policy, probe_plan: [] });
const withStep = (step) => ({ policy: sbpl, probe_plan: [step] });
const read = probe.read('/a');

test.each([
  [
    true,
    { $schema: 'x', specimen_id: 'a', mutable: ['a'], runner: { executable: 'w' }, ...withPolicy(sbpl) },
  ],
  [true, withPolicy({ format: 'landlock', config: { abi: 4 }, abi: 3 })],
  [true, withPolicy([sbpl, { format: 'seccomp', profile: '{}', capabilities: [] }])],
  [true, withPolicy({ format: 'command', argv: ['bwrap'], env: { A: null, B: 'b' } })],
  [true, withStep(probe.exec('/a', ['b'], { env: { A: 'a' }, exitCode: 3, expect: 'allow', id: 'x' }))],
  [true, withStep(probe.syscall('ioctl', [1, 2n ** 63n]))],
  [true, withStep(probe.connect({ port: 1, protocol: 'udp' }))],
  [true, withStep({ ...read, sandbox_check: { operation: 'a', filter: { kind: 'none', value: null } } })],
  [true, withStep({ attempt: { kind: 'future', action: 'thing', target: 'a' } })],
  [false, { policy: sbpl }],
  [false, { ...withPolicy(sbpl), mutabel: [] }],
  [false, { ...withPolicy(sbpl), mutable: [''] }],
  [false, withPolicy([])],
  [false, withPolicy([[sbpl]])],
  [false, withPolicy(Array(17).fill(sbpl))],
  [false, withPolicy({ format: 'apparmor' })],
  [false, withPolicy({ ...sbpl, abi: 3 })],
  [false, withPolicy({ ...sbpl, params: { A: 1 } })],
  [false, withPolicy({ format: 'landlock', config: 3 })],
  [false, withPolicy({ format: 'landlock', file: 'a', abi: 1.5 })],
  [false, withPolicy({ format: 'command', wrap: {} })],
  [false, withPolicy({ format: 'command', argv: ['a\0b'] })],
  [false, withStep({ ...read, expct: 'deny' })],
  [false, withStep({ ...read, expect: 'denied' })],
  [false, withStep({ ...read, sandbox_check: { operation: ' ' } })],
  [false, withStep({ ...read, sandbox_check: { operation: 'a\0' } })],
  [false, withStep({ attempt: { kind: 'file', action: 'open_read' } })],
  [false, withStep(probe.exec('/a', { exitCode: 256 }))],
])('the JSON Schema and the validator both say %s (%#)', (valid, specimen) => {
  expect([fits(schema, specimen), v.is(specimenSchema, specimen)]).toEqual([valid, valid]);
});

test('it offers the names of attempts to editors', () => {
  expect(schema.properties.probe_plan.items.properties.attempt.properties.action.examples).toContain(
    'open_read',
  );
});
