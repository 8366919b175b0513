// Every form of new reaches Shale, through the program's own operator if it has one.
#include <shale.h>

#include <cstdlib>
#include <new>

static volatile int own_news;
static volatile int own_deletes;

#ifdef OWN_NEW
static const int expected = 3;

void *operator new(std::size_t size) {
    own_news = own_news + 1;
    if (void *block = std::malloc(size))
        return block;
    throw std::bad_alloc();
}

void operator delete(void *block) noexcept {
    own_deletes = own_deletes + 1;
    std::free(block);
}
#else
static const int expected = 0;
#endif

static bool throws_when_exhausted() {
    const volatile std::size_t size = std::size_t{1} << 60;
    try {
        void *volatile block = operator new(size);
        operator delete(block);
    } catch (const std::bad_alloc &) {
        return true;
    }
    return false;
}

int main() {
    own_news = 0;
    own_deletes = 0;
    long *one = new long();
    long *many = new long[9]();
    long *quiet = new (std::nothrow) long();
    const bool owned = shale_owns(one) && shale_owns(many) && shale_owns(quiet);
    delete one;
    delete[] many;
    delete quiet;
    const bool routed = own_news == expected && own_deletes == expected;
    return owned && routed && throws_when_exhausted() ? 0 : 1;
}
