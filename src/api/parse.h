/* Values as people type them. Case, surrounding blanks and surrounding quotes do not matter. */
#ifndef SHALE_API_PARSE_H
#define SHALE_API_PARSE_H

#include "base/compiler.h"

/* A count of bytes such as 4096, 512M, 512mb or 1.5 GiB. Every unit is a power of 1024. Leaves
 * `bytes` alone if the text is anything else, or is 2^63 or more. */
INTERNAL bool parse_size(const char *text, uint64_t *bytes);

/* A size, or a share of the memory that the process may have. At most one is not zero. */
struct amount {
    uint64_t bytes;
    uint32_t millionths;
};

/* A size, or a percentage up to 100 such as 80% or 12.5 %. */
INTERNAL bool parse_amount(const char *text, struct amount *amount);

/* No program runs in less, so a smaller limit is a forgotten unit. */
#define LIMIT_MIN ((uint64_t)1 << 20)

/* A value for SHALE_LIMIT: an amount, or zero for one of the words that mean no limit. */
INTERNAL bool parse_limit(const char *text, struct amount *limit);

/* Where the text starts without its blanks and quotes, and how long it then is. */
INTERNAL const char *parse_bare(const char *text, size_t *length);

/* Whether the text is one of `words`, which are in lower case and separated by '|'. */
INTERNAL bool parse_is_one_of(const char *text, const char *words);

#define WORDS_FOR_YES "1|on|yes|y|true|enable|enabled"
#define WORDS_FOR_NO "0|off|no|n|false|disable|disabled|none"

#endif
