// Writes the JSON Schema for specimens: to dist/, or to the path that is given.
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import {
  type JsonSchema,
  type OverrideActionContext,
  type OverrideSchemaContext,
  toJsonSchema,
} from '@valibot/to-json-schema';
import type * as v from 'valibot';
import { specimenSchema } from '../lib/request/specimen.js';
import { ATTEMPTS } from '../lib/specimen/attempts.js';

const file = process.argv[2] ?? fileURLToPath(new URL('../dist/specimen.schema.json', import.meta.url));
const schema = {
  $schema: 'http://json-schema.org/draft-07/schema#',
  title: 'policywitness specimen',
  ...convert(specimenSchema),
};
mkdirSync(dirname(file), { recursive: true });
writeFileSync(file, `${JSON.stringify(schema, null, 2)}\n`);

/** Every lazy schema is inlined, so the definitions that the converter makes for them go unused. */
function convert(source: v.GenericSchema): JsonSchema {
  const { $schema, $defs, ...converted } = toJsonSchema(source, {
    typeMode: 'input',
    overrideSchema,
    overrideAction,
  });
  return converted;
}

function overrideSchema({ valibotSchema, jsonSchema }: OverrideSchemaContext): JsonSchema | undefined {
  switch (valibotSchema.type) {
    case 'lazy':
      // None of these recurs. Each picks a schema by its input, and the general one when there is none.
      return convert((valibotSchema as v.LazySchema<v.GenericSchema>).getter(undefined));
    case 'custom':
      // A document is any object. The other kind is a function, which JSON cannot hold.
      return (valibotSchema as v.CustomSchema<unknown, undefined>).check({})
        ? { type: 'object' }
        : { not: {} };
    default:
      return jsonSchema.properties?.target ? withAttemptNames(jsonSchema) : undefined;
  }
}

/** A schema has room for one pattern, and a pipe may have several. */
function overrideAction({
  valibotAction,
  jsonSchema,
  errors,
}: OverrideActionContext): JsonSchema | undefined {
  if (valibotAction.type !== 'regex' || !errors) return undefined;
  const { source } = (valibotAction as v.RegexAction<string, undefined>).requirement;
  return { ...jsonSchema, allOf: [...(jsonSchema.allOf ?? []), { pattern: source }] };
}

/** Editors offer examples as completions. An enum would be wrong: an unknown kind spoils only its step. */
function withAttemptNames(attempt: JsonSchema): JsonSchema {
  const names = (key: 'kind' | 'action'): JsonSchema => ({
    type: 'string',
    examples: [...new Set(Object.values(ATTEMPTS).map((row) => row[key]))],
  });
  return { ...attempt, properties: { ...attempt.properties, kind: names('kind'), action: names('action') } };
}
