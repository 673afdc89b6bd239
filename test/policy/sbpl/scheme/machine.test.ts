import fc from 'fast-check';
import { expect, test } from 'vitest';
import { PolicyError } from '../../../../lib/policy/errors.js';
import { loadSbpl } from '../../../../lib/policy/sbpl/index.js';
import { errorOf, load, reads, system } from '../helpers.js';

/** A profile shows a string by naming a service after it. */
const shown = (program, expression) =>
  load(`${program}\n(allow mach-lookup (global-name ${expression}))`).edges(system())[0].name;

test.each([
  ['', '"a\\"b\\\\c\\x41\\101\\n"', 'a"b\\cAA\n'],
  ['', '"\\xc3\\xa9 é"', 'é é'],
  ['', '#"a\\.b\\"', 'a\\.b\\'],
  ['', '(number->string (+ #x10 #o10 #b10 -1 (* 2 3) (- 4) (modulo -1 3)))', '29'],
  ['', '(number->string (string->number "ff" 16) 2)', '11111111'],
  ['', '(string #\\a #\\space #\\( #\\x41)', 'a (A'],
  ['(define (adder a) (lambda (b) (string-append a b)))', '((adder "x") "y")', 'xy'],
  ['(define (f a . rest) (apply string-append a rest))', '(f "a" "b" "c")', 'abc'],
  ['(define a "outer")', '(let ((a "inner") (b a)) b)', 'outer'],
  ['(define a "outer")', '(let* ((a "inner") (b a)) b)', 'inner'],
  ['', '(letrec ((f (lambda (n) (if (= n 0) "f" (g (- n 1))))) (g (lambda (n) (f n)))) (f 3))', 'f'],
  ['', '(let loop ((n 100000)) (if (zero? n) "done" (loop (- n 1))))', 'done'],
  ['', '(do ((i 0 (+ i 1)) (s "" (string-append s "x"))) ((= i 3) s))', 'xxx'],
  ['', '(cond (#f "a") ((assoc "k" \'(("k" . "v"))) => cdr) (else "c"))', 'v'],
  ['', '(case (car \'(b)) ((a) "a") ((b c) "bc") (else "z"))', 'bc'],
  ['', '(or (param "UNSET") (and "a" "b"))', 'b'],
  ['', '(if (and (not (param "U")) (eq? (param "U") #f) (boolean? (param "U")) \'()) "y" "n")', 'y'],
  ['(define x "b")', '(eval `(string-append "a" ,x ,@(map symbol->string \'(c d))))', 'abcd'],
  ['(define x 1)', '(if (equal? `(a `(b ,(c ,x)) . ,x) \'(a `(b ,(c 1)) . 1)) "y" "n")', 'y'],
  ['(macro (twice form) `(string-append ,(cadr form) ,(cadr form)))', '(twice "ab")', 'abab'],
  ['(define-macro (swap a b) `(string-append ,b ,a))', '(swap "a" "b")', 'ba'],
  [
    '(define s "") (for-each (lambda (a b) (set! s (string-append s a b))) \'("1" "2") \'("a" "b"))',
    's',
    '1a2b',
  ],
  ['(define (f subpath list if) (string-append subpath list if))', '(f "a" "b" "c")', 'abc'],
  ['', '(if (and (defined? \'nvram*) (not (defined? \'nonsense))) "y" "n")', 'y'],
  ['', '(list->string (reverse (string->list (substring "abcd" 1 3))))', 'cb'],
  ['', '(cadr (split-string "a:b:c" ":"))', 'b'],
  ['', '(vector-ref #("a" "b") (length (filter odd? \'(1 2))))', 'b'],
  ['', '(regex-quote "a.b+(c)")', 'a\\.b\\+\\(c\\)'],
])('%s %s', (program, expression, value) => {
  expect(shown(program, expression)).toBe(value);
});

test('a change to a built-in stays inside its profile', () => {
  const rule = '(allow file-read* (subpath "/a"))';
  expect(reads(load(`(set! subpath literal) ${rule}`), '/a/b')).toBe('deny');
  expect(reads(load(rule), '/a/b')).toBe('allow');
});

test('a param is not looked up among the properties of every object', () => {
  expect(shown('', '(or (param "constructor") "unset")')).toBe('unset');
});

test.each([
  ['(allow file-reed*)', 'unbound variable file-reed* (did you mean file-read*?)', 2, 8],
  ['(define home "/h")\n(allow file* (subpath hoem))', 'did you mean home?', 3, 23],
  ['(allow file* (subpath (param "WORK")))', 'the param WORK is not set', 2, 14],
  ['(define w (param "W"))\n  (string-append w "/x")', 'the param W is not set', 3, 3],
  ['(allow file*\n(allow signal)', 'never closed', 2, 1],
  ['(allow file*))', 'closes nothing', 2, 14],
  ['(allow file* (literal "/a))', 'string is never closed', 2, 23],
  ['(allow\u00a0file*)', 'a no-break space (U+00A0)', 2, 7],
  ['\u00a0\u00a0(allow file*)', 'a no-break space', 2, 1],
  ['(allow file*\u200b)', 'an invisible character', 2, 13],
  ['(allow file* (literal “/a b”))', 'a curly quote (U+201C)', 2, 23],
  ['(allow file* (regex #“/a”))', 'a curly quote', 2, 22],
  ['(allow file* (literal "/a”))', 'a curly quote', 2, 23],
  ['# comment', 'a comment starts with a semicolon', 2, 1],
  ["'(a . b c)", 'a dot must stand', 2, 2],
  ['("a")', 'expected a procedure', 2, 1],
  ['(define (f a) a) (f)', 'not enough arguments for f', 2, 18],
  ['(error "no" 1)', 'stops with an error: no 1', 2, 1],
  ['(load "/etc/passwd")', 'unbound variable load', 2, 2],
  ['; one\r\n; two\r\n (car 1)', 'expected a pair', 4, 2],
])('%j is refused with its place', (rules, reason, line, column) => {
  expect(errorOf(() => load(rules))).toMatchObject({ reason: expect.stringContaining(reason), line, column });
});

test('an error names its file and quotes the offending text', () => {
  const { message } = errorOf(() => loadSbpl({ text: '(version 1)\n(allow\n  subpath)', file: '/p/a.sb' }));
  expect(message).toMatch(
    /^\/p\/a\.sb:2:1: illegal argument: .*the procedure subpath, in \(allow subpath\)$/,
  );
});

const doubling = (start, combine) =>
  `(define x (let loop ((x ${start}) (n 0)) (if (= n 60) x (loop (${combine} x x) (+ n 1)))))`;

test.each([
  ['an endless loop', '(let loop () (loop))'],
  ['an endless do', '(do () (#f))'],
  ['endless rules', '(let loop () (allow file-read* (literal "/a")) (loop))'],
  ['endless recursion', '(define (f) (+ 1 (f))) (f)'],
  ['recursion through map', "(define (f x) (map f '(1))) (f 1)"],
  ['an endless macro', '(macro (m form) `(let () (m))) (m)'],
  ['an endless eval', "(define e '(eval e)) (eval e)"],
  ['deep parentheses', '('.repeat(1_000_000)],
  ['deep quotes', `${"'".repeat(1_000_000)}a`],
  ['a huge list', `'(${'a '.repeat(1_500_000)})`],
  ['a doubling string', doubling('"ab"', 'string-append')],
  ['a doubling list', doubling("'(1)", 'append')],
  ['a doubling filter', `${doubling('(literal "/a")', 'require-any')} (allow file* x)`],
  ['a doubling tree', `${doubling("'(1)", 'cons')} (equal? x x)`],
  ['a doubling template', `${doubling("'(1)", 'cons')} (eval (list 'quasiquote x))`],
  ['a deep tree', "(define x (do ((n 0 (+ n 1)) (x '() (list x))) ((= n 50000) x))) (equal? x x)"],
  ['a deep filter', '(let loop ((f (literal "/a"))) (loop (require-not f)))'],
  ['a huge string', '(make-string 1000000000 #\\a)'],
  ['many large strings', "(let loop ((all '())) (loop (cons (make-string 1000000 #\\a) all)))"],
  ['a long literal', `"${'\\a'.repeat(1_000_000)}"`],
  ['a long filter', '(literal (make-string 5000 #\\a))'],
  ['a deep regex', `(regex "${'('.repeat(500)}")`],
])('%s is refused by a limit', (_, rules) => {
  expect(errorOf(() => load(rules)).reason).toMatch(/the limit of/);
});

const WORDS =
  `allow deny default file-read* file-write-data network-outbound signal literal subpath prefix regex
  require-all require-any require-not remote local ip tcp target self vnode-type DIRECTORY syscall-number with no-log
  with-filter with-modifier apply-message-filter path-ancestors define lambda let let* do if cond case else and or
  set! macro define-macro quote quasiquote unquote unquote-splicing eval apply map for-each list cons car cdr append
  assoc string-append substring string-ref make-string number->string vector param import version defined? + - / =
  x y "/a" "/tmp/b/" "^(a|b)*$" "[" "*:80" "" 0 1 -1 2.5 #t #f #\\a . ' \` , ,@`.split(/\s+/);

function survives(text) {
  try {
    const policy = loadSbpl({ text: `(version 1) (define x "/x") (define (y . z) z) ${text}` });
    policy.lint(system());
    policy.edges(system());
    expect(['allow', 'deny', 'unknown']).toContain(reads(policy, '/a'));
  } catch (error) {
    expect(error).toBeInstanceOf(PolicyError);
    expect(error.line).toBeGreaterThan(0);
  }
}

test('any program either loads or is refused with a place', () => {
  const { form } = fc.letrec((tie) => ({
    item: fc.oneof({ maxDepth: 4 }, fc.constantFrom(...WORDS), fc.constantFrom(...WORDS), tie('form')),
    form: fc
      .tuple(fc.constantFrom(...WORDS), fc.array(tie('item'), { maxLength: 4 }))
      .map(([head, items]) => `(${head} ${items.join(' ')})`),
  }));
  fc.assert(fc.property(form, survives), { seed: 4, numRuns: 4000 });
});

test('any text either loads or is refused with a place', () => {
  const unit = fc.constantFrom(...'()"#\\\';`,@. \r\nax1é\0😀');
  fc.assert(fc.property(fc.string({ unit, maxLength: 20 }), survives), { seed: 4, numRuns: 3000 });
});
