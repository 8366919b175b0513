// With -static-libstdc++, a failed new still calls the handler and then throws. The program holds
// only those parts of the runtime that it names, so this is built once for each CAUGHT.
#include "allocator.h"
#include "blocks.h"

#include <new>

#ifndef CAUGHT
#define CAUGHT bad_alloc
#endif

static bool handled;

int main() {
    REQUIRE(from_expected_allocator(new char));
    std::set_new_handler([] {
        handled = true;
        std::set_new_handler(nullptr);
    });
    const size_t size = opaque(size_t(1) << 46);
    try {
        operator delete(opaque_pointer(operator new(size)));
    } catch (const std::CAUGHT &error) {
        REQUIRE(handled && strcmp(error.what(), "std::bad_alloc") == 0);
        REQUIRE(operator new(size, std::nothrow) == nullptr);
        return 0;
    }
    return 1;
}
