// Prints what works: each library that loads on demand, and then the kernel.
import { fixture, lint, PolicyError, predict, probe, witness } from 'policywitness';

function faultOf(policy) {
  try {
    lint(policy);
    predict(policy, []);
  } catch (error) {
    if (error instanceof PolicyError) return error;
    throw error;
  }
}

const tree = fixture({ 'open/file': '', 'secret/file': '' });
const outcomes = (policy, ...paths) =>
  predict(
    policy,
    paths.map((path) => probe.read(path)),
  ).map(({ outcome }) => outcome);

const regex = '(version 1) (allow default) (deny file-read-data (regex #"/[a-z]+\\.(pem|key)$"))';
const toml = `[[path_beneath]]\nallowed_access = ["read_file"]\nparent = ["${tree.path('open')}"]`;
const { line, column } = faultOf({ format: 'landlock', config: '{\n  "ruleset": [,] }' });
const predictions = {
  regex: outcomes({ format: 'sbpl', sbpl_source: regex }, '/a/server.pem', '/a/server.txt'),
  toml: outcomes({ format: 'landlock', config: toml }, tree.path('secret/file'))[0],
  faultAt: [line, column],
  hint: faultOf({ format: 'landlock', config: { rulesett: [] } }).message.includes('did you mean'),
};

witness({
  policy: { format: 'landlock', config: toml },
  probe_plan: [probe.read(tree.path('open/file')), probe.read(tree.path('secret/file'))],
}).then(({ normalized_outcome: outcome, steps, error = null }) => {
  console.log(JSON.stringify({ predictions, outcome, verdicts: steps.map(({ verdict }) => verdict), error }));
});
