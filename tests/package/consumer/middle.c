/* A library between Shale and the program. */
#include <shale.h>

void *middle(void);

void *middle(void) {
    return shale_malloc(1);
}
