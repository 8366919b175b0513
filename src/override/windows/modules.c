#include "override/windows/modules.h"

#include "base/arithmetic.h"
#include "os/windows/api.h"
#include "os/windows/image.h"

#define MODULES_MOST 1024
#define MODULE_PREFIX_SIZE 260
#define MODULE_WAS_LOADED 1UL

/* LDR_DLL_NOTIFICATION_DATA. */
struct module_notice {
    uintptr_t unused[3];
    void *module;
};

typedef void module_listener(windows_dword reason, const struct module_notice *notice,
                             void *context);
typedef long listen_function(windows_dword flags, module_listener *listener, void *context,
                             void **cookie);

KERNEL32 windows_dword GetModuleFileNameA(void *module, char *path, windows_dword capacity);
KERNEL32 unsigned GetSystemWindowsDirectoryA(char *path, unsigned capacity);
KERNEL32 int K32EnumProcessModules(void *process, void **modules, windows_dword size,
                                   windows_dword *needed);
KERNEL32 void (*GetProcAddress(void *module, const char *name))(void);

/* Returns what follows the prefix, or NULL. The case of ASCII letters is ignored. */
static const char *after_prefix(const char *text, const char *prefix) {
    for (; *prefix != '\0'; text++, prefix++) {
        if (ascii_upper((unsigned char)*text) != ascii_upper((unsigned char)*prefix))
            return NULL;
    }
    return text;
}

static bool module_is_the_programs(void *module) {
    char windows[MODULE_PREFIX_SIZE] = "";
    char path[MODULE_PREFIX_SIZE] = "";
    (void)GetSystemWindowsDirectoryA(windows, sizeof windows);
    (void)GetModuleFileNameA(module, path, sizeof path);
    const char *const rest = after_prefix(path, windows);
    return rest == NULL || *rest != '\\';
}

/* Of two runtimes the later in the enumeration counts, since blocks may pass from one to the other.
 */
enum runtime module_runtime(void *module, const char **name) {
    static const struct {
        const char *prefix;
        enum runtime runtime;
    } known[] = {{"api-ms-win-crt-", RUNTIME_UNIVERSAL},
                 {"ucrtbase.", RUNTIME_UNIVERSAL},
                 {"ucrtbased.", RUNTIME_DEBUG},
                 {"msvcr", RUNTIME_OLDER}};
    enum runtime found = RUNTIME_STATIC;
    for (const struct pe_import *dll = pe_imports_of(module); dll->dll_name != 0; dll++) {
        const char *const imported = (const char *)module + dll->dll_name;
        for (size_t index = 0; index < sizeof known / sizeof *known; index++) {
            if (known[index].runtime > found && after_prefix(imported, known[index].prefix)) {
                found = known[index].runtime;
                *name = imported;
            }
        }
    }
    return found;
}

size_t modules_imported(module_visitor *visit) {
    char *const program = GetModuleHandleA(NULL);
    size_t count = 0;
    for (const struct pe_import *dll = pe_imports_of(program); dll->dll_name != 0; dll++) {
        void *const module = GetModuleHandleA(program + dll->dll_name);
        const char *runtime = NULL;
        if (module == NULL || !module_is_the_programs(module) ||
            module_runtime(module, &runtime) > RUNTIME_UNIVERSAL)
            continue;
        count++;
        if (visit != NULL)
            visit(module);
    }
    return count;
}

/* Written before the loader is asked for notices, and never again. */
static module_visitor *modules_visitor;

static void module_found(void *module) {
    if (module == GetModuleHandleA(NULL) || module_is_the_programs(module))
        modules_visitor(module);
}

static void module_noticed(windows_dword reason, const struct module_notice *notice, void *unused) {
    (void)unused;
    const windows_dword error = GetLastError();
    if (reason == MODULE_WAS_LOADED)
        module_found(notice->module);
    SetLastError(error);
}

void modules_watch(module_visitor *visit) {
    void *modules[MODULES_MOST];
    windows_dword size = 0;
    modules_visitor = visit;
    (void)K32EnumProcessModules(GetCurrentProcess(), modules, sizeof modules, &size);
    for (size_t index = 0; index < smaller(size, sizeof modules) / sizeof *modules; index++)
        module_found(modules[index]);

    /* It is documented, but in no import library. */
    listen_function *const listen = (listen_function *)GetProcAddress(GetModuleHandleA("ntdll.dll"),
                                                                      "LdrRegisterDllNotification");
    void *cookie = NULL;
    if (listen != NULL)
        (void)listen(0, module_noticed, NULL, &cookie);
}
