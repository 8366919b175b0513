/* A plug-in that embeds the prefixed library. */
#include <shale.h>

void *plugin_exchange(void *old_block);

/* Frees a block from any earlier load, and gives a new one; NULL if the heap has changed. */
void *plugin_exchange(void *old_block) {
    if (old_block != NULL && !shale_owns(old_block))
        return NULL;
    shale_free(old_block);
    return shale_malloc(100);
}
