/* If the CRT's last import cannot be replaced, the whole process stays on the system heap. This
 * program supplies the pointer through which Shale calls VirtualProtect. */
#include "support.h"

typedef BOOL protect_function(void *address, SIZE_T size, DWORD protection, DWORD *old);

static bool refused;

static BOOL protect(void *address, SIZE_T size, DWORD protection, DWORD *old) {
    const HMODULE kernel = GetModuleHandleA("kernel32.dll");
    if (size == sizeof(any_function) && *(any_function *)address == exported(kernel, "HeapAlloc")) {
        refused = true;
        return FALSE;
    }
    return ((protect_function *)exported(kernel, "VirtualProtect"))(address, size, protection, old);
}

protect_function *const __imp_VirtualProtect = protect;

int main(void) {
    REQUIRE(refused);
    for (int round = 0; round < 1000; round++) {
        shale_free(shale_malloc(5));
        void *blocks[] = {malloc(5), calloc(5, 1), _strdup("text")};
        for (size_t i = 0; i < COUNT_OF(blocks); i++) {
            REQUIRE(blocks[i] != NULL && !shale_owns(blocks[i]) && _msize(blocks[i]) == 5);
            free(blocks[i]);
        }
    }
    churn(1, 2000, 256 * KIB);
    return 0;
}
