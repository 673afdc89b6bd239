// struct statx. Before 1.2.5, musl leaves it to the kernel's header; since then, the two clash.
#pragma once

#include <sys/stat.h>
#ifndef STATX_BASIC_STATS
#include <linux/stat.h>
#endif
