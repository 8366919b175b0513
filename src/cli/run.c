/* shale run: sets the environment and becomes the program. With no process left in between,
 * arguments, descriptors, signals and the exit status need no forwarding. */
#include "api/parse.h"
#include "command.h"
#include "execute.h"
#include "inspect.h"
#include "message.h"
#include "preload.h"

#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

static void set_limit(const char *size) {
    uint64_t bytes = 0;
    if (!parse_size(size, &bytes)) {
        usage_error("--limit needs a size such as 512M or 1.5GiB, not '%s'", size);
    }
    set_variable("SHALE_LIMIT", size);
}

/* The path is made absolute because the program may start others in another folder. */
static void set_profile(const char *path) {
    char *folder = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = folder ? format_text("%s/%s", folder, path) : NULL;
    set_variable("SHALE_PROFILE", absolute ? absolute : path);
    free(absolute);
    free(folder);
}

int run_main(int argc, char **argv) {
    enum { STATS = 1, HARDEN, PROFILE, LIMIT };
    static const struct option options[] = {
        {"stats", no_argument, NULL, STATS},
        {"harden", no_argument, NULL, HARDEN},
        {"profile", required_argument, NULL, PROFILE},
        {"limit", required_argument, NULL, LIMIT},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = next_option(argc, argv, options)) != -1;) {
        if (option == STATS) {
            set_variable("SHALE_STATS", "1");
        } else if (option == HARDEN) {
            set_variable("SHALE_HARDEN", "1");
        } else if (option == PROFILE) {
            set_profile(optarg);
        } else {
            set_limit(optarg);
        }
    }
    preload(find_shale_library());
    warn_if_preload_is_ignored(argv[optind]);
    execute(argv + optind);
}
