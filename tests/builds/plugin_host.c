/* Loads and unloads the plug-in a thousand times, while threads that have used it live on. The last
 * of them end after the last unload, which runs Shale's thread-exit hook. */
#include "threads_portable.h"

#include <dlfcn.h>

enum { LOADS = 1000, THREADS = 4 };

static pthread_barrier_t barrier;
static void *(*exchange)(void *);

static void use_once(void *block) {
    *(void **)block = exchange(*(void **)block);
    REQUIRE(*(void **)block != NULL);
}

static void use_every_load(void *unused) {
    (void)unused;
    void *block = NULL;
    for (int load = 0; load < LOADS; load++) {
        pthread_barrier_wait(&barrier);
        use_once(&block);
        pthread_barrier_wait(&barrier);
    }
    pthread_barrier_wait(&barrier);
}

static size_t mapped_pages(void) {
    size_t pages = 0;
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file != NULL && fscanf(file, "%zu", &pages) == 1);
    fclose(file);
    return pages;
}

int main(int argc, char **argv) {
    struct thread threads[THREADS];
    void *block = NULL;
    size_t early_pages = 0;
    REQUIRE(argc == 2 && pthread_barrier_init(&barrier, NULL, THREADS + 1) == 0);
    for (size_t i = 0; i < THREADS; i++)
        thread_start(&threads[i], use_every_load, NULL);

    for (int load = 0; load < LOADS; load++) {
        void *plugin = dlopen(argv[1], RTLD_NOW | RTLD_LOCAL);
        REQUIRE(plugin != NULL);
        exchange = (void *(*)(void *))dlsym(plugin, "plugin_exchange");
        REQUIRE(exchange != NULL);
        pthread_barrier_wait(&barrier);
        pthread_barrier_wait(&barrier);
        thread_run(use_once, &block);
        REQUIRE(dlclose(plugin) == 0);
        if (load == 10)
            early_pages = mapped_pages();
    }
    REQUIRE(mapped_pages() < early_pages + 1000); /* Under a page for each load. */

    pthread_barrier_wait(&barrier);
    for (size_t i = 0; i < THREADS; i++)
        thread_join(&threads[i]);
    return 0;
}
