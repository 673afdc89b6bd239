// The little of Mach that worker/darwin/system.c uses.
#pragma once

typedef int kern_return_t;
typedef unsigned mach_port_t;

#define KERN_SUCCESS 0
#define MACH_PORT_NULL 0
#define TASK_BOOTSTRAP_PORT 4
#define mach_task_self() 1

kern_return_t task_get_special_port(mach_port_t task, int which, mach_port_t *port);
kern_return_t mach_port_deallocate(mach_port_t task, mach_port_t port);
