// C++ reaches Shale through its runtime's operators, from before main until a thread's last moment.
#include <shale.h>

#include <cstdio>
#include <cstdlib>
#include <memory>
#include <new>
#include <vector>

#include <windows.h>

namespace {

void require(bool condition, const char *claim) {
    if (!condition) {
        std::fprintf(stderr, "failed: %s\n", claim);
        std::_Exit(1);
    }
}

struct alignas(256) Wide {
    char bytes[256];
};

const std::vector<int> before_main(100);
int handler_calls;
volatile std::size_t too_much = std::size_t{1} << 50;

bool impossible_new_throws() {
    try {
        void *volatile block = ::operator new(too_much);
        ::operator delete(block);
    } catch (const std::bad_alloc &) {
        return true;
    }
    return false;
}

DWORD WINAPI use_a_thread_local(void *) {
    thread_local const std::vector<int> own(100);
    require(shale_owns(own.data()), "a thread-local uses Shale");
    return 0;
}

} // namespace

int main() {
    require(shale_owns(before_main.data()), "a static constructor uses Shale");
    const auto wide = std::make_unique<Wide>();
    require(shale_owns(wide.get()), "aligned new uses Shale");
    const HANDLE thread = CreateThread(nullptr, 0, use_a_thread_local, nullptr, 0, nullptr);
    require(WaitForSingleObject(thread, INFINITE) == WAIT_OBJECT_0, "the thread ends");
    std::set_new_handler([] {
        if (++handler_calls == 2)
            std::set_new_handler(nullptr);
    });
    require(impossible_new_throws() && handler_calls == 2, "new asks the handler, then throws");
    require(::operator new(too_much, std::nothrow) == nullptr, "nothrow new gives null");
}
