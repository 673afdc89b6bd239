// Debian's guests have Node 18, which is older than the package supports.
for (const [copying, inPlace] of Object.entries({
  toReversed: 'reverse',
  toSorted: 'sort',
  toSpliced: 'splice',
})) {
  if (copying in []) continue;
  function value(...args) {
    const copy = [...this];
    copy[inPlace](...args);
    return copy;
  }
  Object.defineProperty(Array.prototype, copying, { value });
}
