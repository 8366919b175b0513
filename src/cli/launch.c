/* On Linux the command becomes the program. With no process left in between, arguments,
 * descriptors, signals and the exit status need no forwarding. */
#include "launch.h"

#include "execute.h"
#include "inspect.h"
#include "library.h"
#include "message.h"
#include "preload.h"

#include <stdlib.h>
#include <unistd.h>

void launch_setting(const char *name, const char *value) {
    set_variable(name, value);
}

/* The path is made absolute because the program may start others in another folder. */
void launch_profile(const char *path) {
    char *folder = path[0] == '/' ? NULL : getcwd(NULL, 0);
    char *absolute = folder ? format_text("%s/%s", folder, path) : NULL;
    set_variable("SHALE_PROFILE", absolute ? absolute : path);
    free(absolute);
    free(folder);
}

void launch(char *const *command, int position) {
    (void)position;
    const char *library = find_shale_library();
    warn_if_preload_is_ignored(command[0]);
    preload(library);
    execute(command);
}
