#include "neighbour.h"

#include <malloc.h>
#include <string.h>
#include <windows.h>

static struct neighbour self;

struct neighbour *neighbour(void) {
    return &self;
}

BOOL WINAPI DllMain(HINSTANCE module, DWORD reason, void *reserved) {
    (void)module, (void)reserved;
    if (reason == DLL_PROCESS_ATTACH) {
        self = (struct neighbour){malloc(100), malloc, realloc, _msize, free, NULL};
        if (self.made_when_loaded == NULL)
            return FALSE;
        memset(self.made_when_loaded, 9, 100);
    } else if (reason == DLL_PROCESS_DETACH && self.when_the_process_ends != NULL) {
        self.when_the_process_ends();
    }
    return TRUE;
}
