/* A DLL that knows nothing of Shale. It exports `neighbour`, which returns its view of the heap. */
#ifndef TEST_WINDOWS_NEIGHBOUR_H
#define TEST_WINDOWS_NEIGHBOUR_H

#include <stddef.h>

struct neighbour {
    char *made_when_loaded; /* 100 bytes of 9. */
    void *(*allocate)(size_t size);
    void *(*reallocate)(void *block, size_t size);
    size_t (*size_of)(void *block);
    void (*release)(void *block);
    void (*when_the_process_ends)(void); /* Called if set, after other threads are killed. */
};

struct neighbour *neighbour(void);

#endif
