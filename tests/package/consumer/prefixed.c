/* The prefixed library works, and leaves malloc alone. Also the subject of the header checks. */
#include <shale.h>

#include <stdlib.h>
#include <string.h>

int main(void) {
    void *ours = shale_malloc(100);
    void *theirs = calloc(1, 100);
    shale_arena *arena = shale_arena_create();
    const bool good = shale_owns(ours) && !shale_owns(theirs) &&
                      shale_owns(shale_arena_bump(shale_arena_local(arena), 24, 8)) &&
                      strcmp(shale_version(), SHALE_VERSION) == 0;
    shale_arena_destroy(arena);
    shale_free(ours);
    free(theirs);
    return good ? 0 : 1;
}
