/* Programs such as LLD end through _Exit, which runs no handlers. An _exit in libshale.so would
 * change every program that loads it, so instead the imports of the loaded modules are redirected,
 * and only in a process that has asked for a report. */
#include "observe/linux/sudden_exit.h"

#include "observe/exit_report.h"
#include "observe/linux/go_exit.h"
#include "os/linux/imports.h"
#include "os/linux/system_call.h"

static void (*sudden_exit_hook)(void);

void exit_after_hook(int status) {
    if (sudden_exit_hook != NULL)
        sudden_exit_hook();
    for (;;)
        linux_call(SYS_exit_group, (uintptr_t)status, 0, 0, 0, 0);
}

static procedure hooked_exit(const char *name) {
    const bool is_exit = is_same_name(name, "_exit") || is_same_name(name, "_Exit");
    return is_exit ? (procedure)exit_after_hook : NULL;
}

static int redirect_in_module(struct dl_phdr_info *module, size_t size, void *unused) {
    (void)size;
    (void)unused;
    redirect_imports(module, hooked_exit);
    return 0;
}

/* Embedded in a plug-in, Shale leaves its host alone. */
void os_on_sudden_exit(void (*hook)(void)) {
#ifdef SHALE_OVERRIDE
    const bool is_the_allocator = true;
#else
    const bool is_the_allocator = false;
#endif
    sudden_exit_hook = hook;
    if (is_the_allocator) {
        dl_iterate_phdr(redirect_in_module, NULL);
        redirect_go_exit();
    }
}
