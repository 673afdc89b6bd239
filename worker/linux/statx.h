// struct statx. Before 1.2.5, musl leaves it to the kernel's header; since then, the two clash.
#pragma once

#include <sys/stat.h>
#ifndef STATX_BASIC_STATS
#include <linux/stat.h>
#endif

// Which musl 1.2.5 lacks.
#ifndef STATX_ATTR_IMMUTABLE
#define STATX_ATTR_IMMUTABLE 0x10
#define STATX_ATTR_APPEND 0x20
#endif
