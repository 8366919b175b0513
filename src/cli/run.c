/* shale run: turns the options into settings, and starts the program. */
#include "api/parse.h"
#include "command.h"
#include "launch.h"
#include "usage.h"

#include <stddef.h>

static void set_limit(const char *size) {
    struct amount limit;
    if (!parse_limit(size, &limit)) {
        usage_error("--limit needs a size of 1M or more, such as 512M or 1.5GiB, a percentage or "
                    "max, not '%s'",
                    size);
    }
    launch_setting("SHALE_LIMIT", size);
}

int run_main(int argc, char **argv) {
    enum { STATS = 1, HARDEN, GUARD, PROFILE, LIMIT, BACKGROUND_PURGE };
    static const struct option options[] = {
        {"stats", no_argument, NULL, STATS},
        {"harden", no_argument, NULL, HARDEN},
        {"guard", no_argument, NULL, GUARD},
        {"profile", required_argument, NULL, PROFILE},
        {"limit", required_argument, NULL, LIMIT},
        {"background-purge", no_argument, NULL, BACKGROUND_PURGE},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    for (int option; (option = next_option(argc, argv, options)) != -1;) {
        if (option == STATS) {
            launch_setting("SHALE_STATS", "1");
        } else if (option == HARDEN) {
            launch_setting("SHALE_HARDEN", "1");
        } else if (option == GUARD) {
            launch_setting("SHALE_GUARD", "1");
        } else if (option == PROFILE) {
            launch_profile(optarg);
        } else if (option == BACKGROUND_PURGE) {
            launch_setting("SHALE_BACKGROUND_PURGE", "1");
        } else {
            set_limit(optarg);
        }
    }
    launch(argv + optind, 1 + optind);
}
