/* Hears of a change of user or group. libshale.so defines those calls. The other forms cannot,
 * since in a static link that would displace libc's, so they redirect the program's imports. */
#include "os/os.h"

#ifdef SHALE_PRELOAD

void os_before_identity_change(void (*hook)(void)) {
    (void)hook;
}

#else

#include "os/linux/identity_calls.h"
#include "os/linux/imports.h"

static _Atomic(void (*)(void)) identity_hook;

static void tell_identity_hook(void) {
    void (*const hook)(void) = atomic_load(&identity_hook);
    hook();
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define DEFINE_HOOKED(name, parameters, arguments)                                                 \
    static int hooked_##name parameters {                                                          \
        tell_identity_hook();                                                                      \
        const procedure next = function_of(module_defining(first_module(), #name), #name);         \
        return ((__typeof__(name) *)next)arguments;                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */
EACH_IDENTITY_CALL(DEFINE_HOOKED)

static procedure hooked_identity_call(const char *text) {
#define RETURN_IF_NAMED(name, parameters, arguments)                                               \
    if (is_same_name(text, #name))                                                                 \
        return (procedure)hooked_##name;
    EACH_IDENTITY_CALL(RETURN_IF_NAMED)
    return NULL;
}

/* The libraries that the program names come before libc. A later one may still be loading. */
static int hook_identity_calls(struct dl_phdr_info *module, size_t size, void *libc) {
    (void)size;
    if (module->dlpi_addr == ((const struct link_map *)libc)->l_addr)
        return 1;
    redirect_imports(module, hooked_identity_call);
    return 0;
}

void os_before_identity_change(void (*hook)(void)) {
    const struct link_map *const libc = libc_module();
    atomic_store(&identity_hook, hook);
    if (libc != NULL)
        dl_iterate_phdr(hook_identity_calls, (void *)libc);
}

#endif
