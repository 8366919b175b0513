/* Usage: forged none|version|dangling|vast|SEED
 * Has Shale's note but no heap: its anchor is of another version, or leads nowhere, or to records
 * that take no memory, or that are full of noise. Answers each byte of its input with its id. */
#include "observe/anchor.h"
#include "test.h"

#include <sys/mman.h>
#include <unistd.h>

static struct anchor forged_anchor = {.identity = ANCHOR_IDENTITY};
static const struct anchor *noted __asm__("noted") __attribute__((used)) = &forged_anchor;

__asm__(".pushsection .note.shale, \"a\", %note\n"
        ".balign 4\n"
        ".long 6, 4, 1\n"
        ".asciz \"Shale\"\n"
        ".balign 4\n"
        ".long noted - .\n"
        ".popsection");

static _Alignas(CACHE_LINE) uint64_t noise[MIB];

static uint64_t draw(void) {
    return (uint64_t)random() << 33 ^ (uint64_t)random() << 11 ^ (uint64_t)random();
}

/* A pool that can be walked, so that the noise in its records is reached. */
static void forge_pool(struct pool *pool) {
    pool->count = 200;
    for (size_t chunk = 0; chunk < POOL_CHUNKS; chunk++)
        pool->chunks[chunk] = (char *)&noise[draw() % (COUNT_OF(noise) / 2)];
}

/* Each word of the roots is a pointer, and each gets the same pools, followed by noise. */
static void forge_records(unsigned seed) {
    static counter options[OPTION_COUNT] = {[OPTION_PROFILE] = 1, [OPTION_LIMIT] = SIZE_MAX};
    struct profile_records *const records = (struct profile_records *)noise;
    srandom(seed);
    for (size_t i = 0; i < COUNT_OF(noise); i++)
        noise[i] = draw() % 4 == 0 ? 0 : draw() >> draw() % 2 * (draw() % 64);
    for (size_t which = 0; which < SLAB_POOLS; which++)
        forge_pool((struct pool *)noise + which);
    forged_anchor.options = options;
    forged_anchor.profile = records;
    for (size_t offset = 0; offset < sizeof forged_anchor.heap; offset += sizeof(void *))
        memcpy((char *)&forged_anchor.heap + offset, &records, sizeof(void *));
}

static void forge_vast_pool(struct pool *pool) {
    char *const zeroes = mmap(NULL, 16384 * MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(zeroes != MAP_FAILED);
    pool->count = MIB;
    for (size_t chunk = 0; chunk < POOL_CHUNKS; chunk++)
        pool->chunks[chunk] = zeroes;
}

int main(int argc, char **argv) {
    REQUIRE(argc == 2);
    if (strcmp(argv[1], "none") == 0)
        noted = NULL;
    else if (strcmp(argv[1], "version") == 0)
        strcpy(forged_anchor.identity.version, "9.8.7\033[2J");
    else if (strcmp(argv[1], "dangling") != 0)
        forge_records((unsigned)strtoul(argv[1], NULL, 10));
    if (strcmp(argv[1], "vast") == 0)
        forge_vast_pool(&((struct profile_records *)noise)->sites);
    while (getchar() != EOF)
        dprintf(STDOUT_FILENO, "%d\n", getpid());
    return 0;
}
