// A C++ plug-in for a host that has no C++ runtime.
#include <cstdint>
#include <new>

static thread_local int handler_calls;
static const volatile std::size_t too_much = SIZE_MAX / 4;

static void give_up_on_second_call() {
    if (++handler_calls == 2)
        std::set_new_handler(nullptr);
}

template <typename... Alignment> static bool throws_after_handler(Alignment... alignment) {
    handler_calls = 0;
    std::set_new_handler(give_up_on_second_call);
    try {
        operator delete(operator new(too_much, alignment...), alignment...);
    } catch (const std::bad_alloc &) {
        return handler_calls == 2;
    }
    return false;
}

extern "C" bool plugin_sees_failures() {
    return throws_after_handler() && throws_after_handler(std::align_val_t{64}) &&
                                     operator new(too_much, std::nothrow) == nullptr;
}

extern "C" void *plugin_new() {
    return new int[100];
}

extern "C" void plugin_delete(void *block) {
    delete[] static_cast<int *>(block);
}
