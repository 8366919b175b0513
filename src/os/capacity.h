/* How much memory the process may have, and how much it has. The rules of os/os.h apply. */
#ifndef SHALE_OS_CAPACITY_H
#define SHALE_OS_CAPACITY_H

#include "base/compiler.h"

/* The machine's memory in bytes, or the limit of the process's container if that is less. 0 if
 * neither can be found out. Slow. */
INTERNAL uint64_t os_memory_capacity(void);

/* The bytes that the process takes up and the system cannot drop, in memory or in swap. 0 if that
 * cannot be found out. */
INTERNAL size_t os_memory_in_use(void);

#endif
