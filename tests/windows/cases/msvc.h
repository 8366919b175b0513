/* Included first by Microsoft's compiler: the two GNU extensions that the portable tests use. */
#include <intrin.h>

#define __attribute__(attributes)
#define __builtin_ctzll(word) ((int)_tzcnt_u64(word))
