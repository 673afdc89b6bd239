#include "json.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool take(char **at, char wanted) {
  *at += strspn(*at, " \t\r");
  if (**at != wanted) return false;
  ++*at;
  return true;
}

// Reads \uXXXX. Gives -1 for anything else.
static long read_unit(char **at) {
  char digits[5] = {0};
  if (strncmp(*at, "\\u", 2) != 0 || strspn(*at + 2, "0123456789abcdefABCDEF") < 4) return -1;
  memcpy(digits, *at + 2, 4);
  *at += 6;
  return strtol(digits, NULL, 16);
}

static long read_code_point(char **at) {
  long high = read_unit(at);
  if (high < 0xd800 || high > 0xdfff) return high;
  long low = high < 0xdc00 ? read_unit(at) : -1;
  return low < 0xdc00 || low > 0xdfff ? -1 : 0x10000 + ((high - 0xd800) << 10) + (low - 0xdc00);
}

static char *write_utf8(char *out, long point) {
  static const unsigned char LEADS[] = {0, 0xc0, 0xe0, 0xf0};
  int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
  *out++ = (char)(LEADS[trailing] | point >> 6 * trailing);
  while (trailing--) *out++ = (char)(0x80 | (point >> 6 * trailing & 0x3f));
  return out;
}

// No escape is shorter than what it stands for, so the text can be decoded over itself.
static char *read_string(char **at) {
  static const char ESCAPES[] = "\"\\/bfnrt";
  static const char MEANINGS[] = "\"\\/\b\f\n\r\t";
  if (!take(at, '"')) return NULL;
  char *text = *at;
  char *out = text;
  while (**at != '"') {
    if ((unsigned char)**at < ' ') return NULL;
    const char *escape = **at == '\\' && (*at)[1] ? strchr(ESCAPES, (*at)[1]) : NULL;
    if (escape) {
      *out++ = MEANINGS[escape - ESCAPES];
      *at += 2;
    } else if (**at == '\\') {
      // A NUL would cut the text short, and the answer would be about something else.
      long point = read_code_point(at);
      if (point <= 0) return NULL;
      out = write_utf8(out, point);
    } else {
      *out++ = *(*at)++;
    }
  }
  ++*at;
  *out = '\0';
  return text;
}

const char *read_object(char *line, const char *const names[], const char *values[], size_t count) {
  if (!take(&line, '{')) return "expected an object";
  do {
    const char *name = read_string(&line);
    if (!name || !take(&line, ':')) return "expected a key";
    size_t index = 0;
    while (index < count && strcmp(names[index], name) != 0) index++;
    if (index == count) return "unknown key";
    if (values[index]) return "repeated key";
    if (!(values[index] = read_string(&line))) return "expected a string";
  } while (take(&line, ','));
  return take(&line, '}') && take(&line, '\0') ? NULL : "expected the end of the object and of the line";
}

void print_member(const char *name, const char *text) {
  printf(",\"%s\":%s", name, text ? "\"" : "null");
  if (!text) return;
  for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
    if (*at < ' ' || *at == '"' || *at == '\\') {
      printf("\\u%04x", *at);
    } else {
      putchar(*at);
    }
  }
  putchar('"');
}
