/* `watch seconds COMMAND` or `watch commit COMMAND` runs the command, and then prints on stderr its
 * wall time or its peak commit in MiB. That is the sum of its charged regions, sampled, which slows
 * it down. Under `shale run` the command gets Shale as any child does. */
#include "charge.h"

static size_t commit_of(HANDLE process) {
    size_t total = 0;
    MEMORY_BASIC_INFORMATION region;
    for (const char *address = NULL; VirtualQueryEx(process, address, &region, sizeof region) != 0;
         address = (const char *)region.BaseAddress + region.RegionSize) {
        if (region.State == MEM_COMMIT && is_charged(&region))
            total += region.RegionSize;
    }
    return total;
}

int main(int argc, char **argv) {
    const bool wants_commit = argc > 2 && strcmp(argv[1], "commit") == 0;
    char *const figure = strstr(GetCommandLineA(), wants_commit ? " commit " : " seconds ");
    require(figure != NULL, "read the command line");
    STARTUPINFOA start = {.cb = sizeof start};
    PROCESS_INFORMATION program;
    const double began = wall_seconds();
    require(CreateProcessA(NULL, strchr(figure + 1, ' ') + 1, NULL, NULL, TRUE, 0, NULL, NULL,
                           &start, &program),
            "start the command");
    size_t peak = 0;
    while (WaitForSingleObject(program.hProcess, wants_commit ? 2 : INFINITE) == WAIT_TIMEOUT) {
        const size_t commit = commit_of(program.hProcess);
        peak = commit > peak ? commit : peak;
    }
    const double seconds = wall_seconds() - began;
    DWORD status = 1;
    require(GetExitCodeProcess(program.hProcess, &status) && status == 0, "run the command");
    (void)fprintf(stderr, "%.3f\n", wants_commit ? (double)peak / MIB : seconds);
    return 0;
}
