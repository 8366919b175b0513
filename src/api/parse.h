/* Values as people type them. Case, surrounding blanks and surrounding quotes do not matter. */
#ifndef SHALE_API_PARSE_H
#define SHALE_API_PARSE_H

#include "base/compiler.h"

/* A count of bytes such as 4096, 512M, 512mb or 1.5 GiB. Every unit is a power of 1024. Leaves
 * `bytes` alone if the text is anything else, or is 2^63 or more. */
INTERNAL bool parse_size(const char *text, uint64_t *bytes);

/* Whether the text is one of `words`, which are in lower case and separated by '|'. */
INTERNAL bool parse_is_one_of(const char *text, const char *words);

#define WORDS_FOR_YES "1|on|yes|y|true|enable|enabled"
#define WORDS_FOR_NO "0|off|no|n|false|disable|disabled|none"

#endif
