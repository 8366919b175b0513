/* What the two halves of the static CRT's override share. */
#ifndef SHALE_OVERRIDE_WINDOWS_STATIC_CRT_H
#define SHALE_OVERRIDE_WINDOWS_STATIC_CRT_H

#include "override/windows/crt.h"

/* Returns `valid`. If it is false, sets EINVAL and calls the invalid-parameter handler first. */
INTERNAL bool crt_parameter_is_valid(bool valid);

#endif
