/** The sandbox of a build tool: it works in its project, and reads its caches. */
export function buildPolicy({ project, caches }) {
  return {
    format: 'landlock',
    config: {
      abi: 3,
      ruleset: [{ handledAccessFs: ['abi.all'] }],
      pathBeneath: [
        { allowedAccess: ['abi.read_write'], parent: [project] },
        { allowedAccess: ['read_file', 'read_dir'], parent: caches },
      ],
    },
  };
}
