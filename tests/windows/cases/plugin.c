/* A DLL that embeds the prefixed library. plugin.def exports some of its functions. */
#include <shale.h>

const char *plugin_version(void) {
    return shale_version();
}
