/* The redirection of the system heap's functions, for modules other than the UCRT. Both need
 * crt_start to have succeeded. */
#ifndef SHALE_OVERRIDE_WINDOWS_DLL_CRT_H
#define SHALE_OVERRIDE_WINDOWS_DLL_CRT_H

#include "override/windows/crt.h"

/* Lets the module free, resize and measure Shale's blocks through HeapFree and its kin, as it could
 * the CRT's. A static CRT does so with any block that it is given. Also gives it the
 * _expand that can always shrink them. */
INTERNAL void crt_protect_module(void *module);

/* Gives the module Shale's blocks when it asks the process heap for one. Every module that may
 * receive them must be protected. */
INTERNAL void crt_serve_module(void *module);

#endif
