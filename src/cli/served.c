#include "served.h"

#include "exit_code.h"
#include "message.h"

#include <errno.h>
#include <ftw.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static char *folder;

/* A process that exits leaves both kinds of file, and one that does not only the peak's. */
static uint64_t bytes_by_exit;
static uint64_t bytes_at_peaks;

char *begin_counting_served(void) {
    const char *wanted = getenv("TMPDIR");
    const char *temporary = wanted && wanted[0] == '/' ? wanted : "/tmp";
    folder = format_text("%s/shale-XXXXXX", temporary);
    if (!mkdtemp(folder)) {
        fail(EXIT_OWN_FAILURE, "cannot make a folder in %s: %s", temporary, strerror(errno));
    }
    return format_text("SHALE_PROFILE=%s/heap", folder);
}

static int count_and_remove(const char *path, const struct stat *status, int kind,
                            struct FTW *place) {
    FILE *file = kind == FTW_F && S_ISREG(status->st_mode) ? fopen(path, "r") : NULL;
    uint64_t bytes = 0;
    if (file && fscanf(file, "heap profile: %*u: %*u [%*u: %" SCNu64, &bytes) == 1) {
        *(strstr(path + place->base, ".peak") ? &bytes_at_peaks : &bytes_by_exit) += bytes;
    }
    if (file) {
        (void)fclose(file);
    }
    (void)remove(path);
    return 0;
}

uint64_t finish_counting_served(void) {
    (void)nftw(folder, count_and_remove, 1, FTW_DEPTH | FTW_PHYS);
    return bytes_by_exit > bytes_at_peaks ? bytes_by_exit : bytes_at_peaks;
}
