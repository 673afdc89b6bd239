// As much JSON as the validator speaks: flat objects of strings.
#pragma once

#include <stddef.h>

// Decodes `line` in place, and points values[i] at the member called names[i]. Gives NULL, or what is wrong.
const char *read_object(char *line, const char *const names[], const char *values[], size_t count);
// Prints `,"name":"text"`, or null for NULL.
void print_member(const char *name, const char *text);
