/* The processes that a program under `shale run` starts. */
#ifndef SHALE_OVERRIDE_WINDOWS_CHILDREN_H
#define SHALE_OVERRIDE_WINDOWS_CHILDREN_H

#include "override/windows/inject.h"

/* From now on each gets the DLL as this process did. False if that cannot be arranged. */
INTERNAL bool children_follow(const struct injection *received);

#endif
