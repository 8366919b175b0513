// A program with its own malloc. What libc and the C++ runtime build on that must reach it too.
#include "test.h"

#include <dlfcn.h>
#include <string>

extern "C" bool own_heap_has(const void *block);
extern "C" size_t own_frees;

struct alignas(256) Wide {
    char byte;
};

int main() {
    REQUIRE(dlsym(RTLD_DEFAULT, "shale_version") != nullptr);
    const std::string text(999, 'x');
    int *one = new int;
    int *many = new (std::nothrow) int[50];
    Wide *wide = new Wide;
    void *grown = reallocarray(malloc(10), 10, 10);
    void *fresh = reallocarray(nullptr, 10, 10);
    const void *const blocks[] = {text.data(), one, many, wide, grown, fresh};
    for (const void *block : blocks)
        REQUIRE(own_heap_has(block));

    const size_t before = own_frees;
    delete one;
    delete[] many;
    delete wide;
    free(grown);
    reinterpret_cast<void (*)(void *, size_t)>(dlsym(RTLD_DEFAULT, "free_sized"))(fresh, 100);
    REQUIRE(own_frees == before + 5);
}
