const OUTPUT = `  --json, --table      The default is a table on a terminal, and JSON anywhere else.`;

const POLICY = `A policy is a file of its own (.sb, .sbpl, landlockconfig .toml or .json, seccomp .json), or JSON
that holds a policy object, a stack or a specimen.

  --format NAME        Read the file as sbpl, landlock or seccomp, whatever it is called.
  -D, --param K=V      SBPL: the value of (param "K"). Repeatable.
  --augment NAME       SBPL: append a fragment, such as exec_baseline. Repeatable.
  --import-path DIR    SBPL: look for imports here first. Repeatable.
  --abi N              Landlock: act as a kernel of at most this ABI.
  --capability NAME    seccomp: use these capabilities, not Docker's. Repeatable; '' for none.
  --arch NAME          seccomp: read the profile for x64 or arm64.`;

const EXPLORING = `  --root PATH          Look for real files here, besides what the policy names. Repeatable.
  --mutable DIR        Where entries may be made to confirm a result. Yours are never changed. Repeatable.
  --timeout-ms N       A time budget.`;

export const COMMAND_HELP = {
  run: `Usage: policywitness run <specimen.json | -> [options]

Tries a specimen's probes in a real sandbox, and prints the report. Relative paths in the specimen
start from its own directory. Exits 0 if it passed, and 1 if not.

  --evidence KIND      kernel (the default), or prediction: attempt nothing, and ask the model.
  --timeout-ms N       The run's deadline. The default is 60000.
${OUTPUT}`,

  predict: `Usage: policywitness predict <policy> [options] < queries.ndjson

Answers each line of standard input with one line of JSON. A line is a step of a specimen, or a query:
  {"operation": "file-read-data", "filter": {"kind": "path", "value": "/etc/hosts"}}
A bad line is answered with the outcome "error", and does not stop it. Nothing is attempted.

${POLICY}`,

  lint: `Usage: policywitness lint <policy | -> [options]

Lists the mistakes that can be found by reading a policy. Exits 1 if one is an error.

  --strict             Exit 1 for a warning too.
${OUTPUT}

${POLICY}`,

  diff: `Usage: policywitness diff <before> <after> [options]

Lists the accesses that two policies answer differently, each with an example that the kernel confirms
where this host can. Exits 1 if something is newly allowed, and 2 if something only may be.

${EXPLORING}
  --before-abi N       As --abi, for the first policy alone.
  --after-abi N        As --abi, for the second policy alone.
${OUTPUT}

${POLICY}`,

  fuzz: `Usage: policywitness fuzz <policy | -> [options]

Proves that a policy denies and allows what you list, on every path and after any renames, and looks for
mismatches between the kernel and the model. Exits 1 unless every requirement is proved.

  --must-deny WHAT     A path or a glob, and optionally actions: ~/.ssh, '**/.env:read', .git:write,unlink.
                       The default actions are read and write. Repeatable.
  --must-allow WHAT    The same, for what must be allowed. Repeatable.
  --exclude WHAT       A path or a glob that no requirement covers, with all beneath it. Repeatable.
${EXPLORING}
  --seed N             Repeat a campaign.
  --runs N             How many probes look for mismatches.
  --shard I/N          Run one part of the campaign, such as 1/4.
${OUTPUT}

${POLICY}`,

  doctor: `Usage: policywitness doctor [options]

Says what this host can enforce, and why not the rest.

${OUTPUT}`,
};

export type CommandName = keyof typeof COMMAND_HELP;

export const HELP = `Usage: policywitness <command> [options]

Tests sandbox policies (SBPL, Landlock, seccomp, any launcher) against the real kernel.

  run <specimen>         Try a specimen's probes in a real sandbox
  predict <policy>       Answer NDJSON queries from standard input, attempting nothing
  lint <policy>          Find the mistakes that can be seen by reading
  diff <before> <after>  Show what a change to a policy really allows
  fuzz <policy>          Prove what a policy denies and allows
  doctor                 Say what this host can enforce

  -h, --help             This, or a command's options
  -v, --version

Exits 0 for a pass, 1 for a failure, and 2 for a command line or an input that cannot be used.`;

/** The first line of a command's help, and where the rest is. */
export function describeUsage(command: CommandName): string {
  return `${COMMAND_HELP[command].split('\n', 1)[0]}\nSee policywitness ${command} --help.`;
}
