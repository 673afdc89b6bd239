#pragma once

#include <stddef.h>

int sysctlbyname(const char *name, void *value, size_t *size, void *replacement, size_t replacement_size);
