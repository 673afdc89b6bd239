// CommonJS, with Jest's globals and the types of @types/jest.
require('policywitness/jest');
const { fixture, probe } = require('policywitness');

const home = fixture({ 'cache/index': 'data', 'config/token': 'not a real token' });
afterAll(() => home.remove());

const policy = {
  format: 'landlock',
  config: {
    abi: 3,
    ruleset: [{ handledAccessFs: ['abi.all'] }],
    pathBeneath: [{ allowedAccess: ['abi.read_write'], parent: [home.path('cache')] }],
  },
};

test('the cache is writable', async () => {
  await expect(policy).toAllow([probe.write(home.path('cache/index')), probe.mkdir(home.path('cache/new'))]);
});

test('the token is out of reach', async () => {
  await expect(policy).toDeny([probe.read(home.path('config/token')), probe.list(home.path('config'))]);
});

test('a failure names the right that is missing', async () => {
  const assertion = expect(policy).toAllow(probe.read(home.path('config/token')));
  await expect(assertion).rejects.toThrow('Grant read_file');
});

test('the matchers are typed', async () => {
  // @ts-expect-error A path is not a probe.
  await expect(expect(policy).toDeny('/etc/passwd')).rejects.toThrow('is not a probe');
});
