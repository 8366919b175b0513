/* Preloaded after Shale into real programs. It stops any process whose malloc is not Shale's, and
 * adds the name of every other to the file that TEST_WITNESS_LOG names. A program that defines
 * malloc itself may go on, with "+malloc" after its name. So may one under Valgrind. */
#include "allocator.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

static bool program_defines_malloc(void) {
    const struct link_map *program = _r_debug.r_map;
    struct link_map *home = NULL;
    const ElfW(Sym) *symbol = NULL;
    Dl_info info;
    void *address = dlsym(RTLD_DEFAULT, "malloc");
    return dladdr1(address, &info, (void **)&home, RTLD_DL_LINKMAP) && home == program &&
           dladdr1(address, &info, (void **)&symbol, RTLD_DL_SYMENT) && symbol != NULL &&
           symbol->st_shndx != SHN_UNDEF;
}

__attribute__((constructor)) static void bear_witness(void) {
    const int error = errno;
    const bool own = program_defines_malloc();
    const char *preloads = getenv("LD_PRELOAD");
    if (own || (preloads != NULL && strstr(preloads, "/vgpreload_") != NULL))
        REQUIRE(dlsym(RTLD_DEFAULT, "shale_version") != NULL);
    else
        prove_allocator();
    const char *path = getenv("TEST_WITNESS_LOG");
    const int log = path == NULL ? -1 : open(path, O_WRONLY | O_APPEND);
    if (log >= 0) {
        dprintf(log, "%s%s\n", program_invocation_short_name, own ? "+malloc" : "");
        close(log);
    }
    errno = error;
}
