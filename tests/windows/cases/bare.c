/* Stands for a module with a static CRT: it links no C library, and calls the system heap as that
 * does. As a program it runs `guest heap` and exits with 5. It can be given one import, IMPORTED.
 */
#include <stdbool.h>
#include <windows.h>

#ifdef BARE_DLL

__declspec(dllexport) void *bare_allocate(void) {
    return HeapAlloc(GetProcessHeap(), 0, 100);
}

__declspec(dllexport) BOOL bare_free(void *block) {
    return HeapFree(GetProcessHeap(), 0, block);
}

BOOL start(void) {
    return TRUE;
}

#else

static void print_heap_of(void *block) {
    bool (*const owns)(void *) = (bool (*)(void *))(void (*)(void))GetProcAddress(
        GetModuleHandleA("shale.dll"), "shale_owns");
    const char *const word = owns != NULL && owns(block) ? "shale " : "system ";
    DWORD written = 0;
    WriteFile(GetStdHandle(STD_OUTPUT_HANDLE), word, (DWORD)lstrlenA(word), &written, NULL);
    if (HeapSize(GetProcessHeap(), 0, block) != 100 || !HeapFree(GetProcessHeap(), 0, block))
        ExitProcess(1);
}

#ifdef IMPORTED
void *IMPORTED(void);
void *(*volatile imported)(void) = IMPORTED;
#endif

void start(void) {
    static char line[] = "guest.exe heap";
    static STARTUPINFOA startup = {.cb = sizeof startup};
    PROCESS_INFORMATION child;
    print_heap_of(HeapAlloc(GetProcessHeap(), 0, 100));
#ifdef IMPORT_ALLOCATES
    print_heap_of(imported());
#endif
    if (CreateProcessA(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &startup, &child))
        WaitForSingleObject(child.hProcess, INFINITE);
    ExitProcess(5);
}

#endif
