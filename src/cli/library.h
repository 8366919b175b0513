#ifndef SHALE_CLI_LIBRARY_H
#define SHALE_CLI_LIBRARY_H

/* The absolute path of the shared library that belongs to this program. Exits if there is none. */
const char *find_shale_library(void);

#endif
