/* A DLL with the prefixed library in it is loaded and unloaded while threads that used it live. */
#include "support.h"

static void *(*plugin_malloc)(size_t);
static void (*plugin_free)(void *);
static bool (*plugin_owns)(const void *);

static HMODULE load(void) {
    const HMODULE plugin = LoadLibraryA("plugin.dll");
    plugin_malloc = (void *(*)(size_t))exported(plugin, "shale_malloc");
    plugin_free = (void (*)(void *))exported(plugin, "shale_free");
    plugin_owns = (bool (*)(const void *))exported(plugin, "shale_owns");
    return plugin;
}

enum { ROUNDS = 1000 };
static HANDLE loaded, used, unloaded;

static void use_in_each_round(void *unused) {
    (void)unused;
    void *kept = NULL;
    for (size_t round = 0; round < ROUNDS; round++) {
        WaitForSingleObject(loaded, INFINITE);
        if (kept != NULL)
            stamped_check(kept);
        plugin_free(kept);
        kept = stamp(plugin_malloc(16 + round), 16 + round);
        REQUIRE(plugin_owns(kept));
        SetEvent(used);
    }
    WaitForSingleObject(unloaded, INFINITE);
}

int main(void) {
    loaded = CreateEventA(NULL, FALSE, FALSE, NULL);
    used = CreateEventA(NULL, FALSE, FALSE, NULL);
    unloaded = CreateEventA(NULL, FALSE, FALSE, NULL);
    struct thread older_than_the_plugin;
    thread_start(&older_than_the_plugin, use_in_each_round, NULL);
    const size_t before = usage().committed;
    for (size_t round = 0; round < ROUNDS; round++) {
        const HMODULE plugin = load();
        void *ours = malloc(10);
        REQUIRE(ours != NULL && !plugin_owns(ours));
        free(ours);
        SetEvent(loaded);
        WaitForSingleObject(used, INFINITE);
        REQUIRE(FreeLibrary(plugin));
    }
    SetEvent(unloaded);
    thread_join(&older_than_the_plugin);
    REQUIRE(usage().committed < before + 8 * MIB);
    return 0;
}
