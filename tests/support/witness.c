/* Preloaded after Shale into real programs. It stops any process whose malloc is not Shale's, and
 * adds the name of every other to the file that TEST_WITNESS_LOG names. */
#include "allocator.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

__attribute__((constructor)) static void bear_witness(void) {
    const int error = errno;
    prove_allocator();
    const char *path = getenv("TEST_WITNESS_LOG");
    const int log = path == NULL ? -1 : open(path, O_WRONLY | O_APPEND);
    if (log >= 0) {
        dprintf(log, "%s\n", program_invocation_short_name);
        close(log);
    }
    errno = error;
}
