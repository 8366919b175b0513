// A program that replaces only the basic new and delete, plain and aligned. Its blocks are not the
// allocator's, so any form that goes astray also crashes.
#include <new>

#include "allocator.h"
#include "blocks.h"

using std::align_val_t;
using std::nothrow;

alignas(64) static char pool[MIB];
static size_t pool_used;
static int news;
static int deletes;

static void *take(size_t size) {
    news++;
    void *block = opaque_pointer(pool + pool_used);
    pool_used += (size / 64 + 1) * 64;
    REQUIRE(pool_used <= sizeof pool);
    return block;
}

void *operator new(size_t size) {
    return take(size);
}

void *operator new(size_t size, align_val_t) {
    return take(size);
}

void operator delete(void *) noexcept {
    deletes++;
}

void operator delete(void *, align_val_t) noexcept {
    deletes++;
}

template <typename... Alignment> static void assert_routed(Alignment... alignment) {
    news = deletes = 0;
    operator delete(operator new(40, alignment...), size_t{40}, alignment...);
    operator delete(operator new(40, alignment..., nothrow), alignment..., nothrow);
    operator delete[](operator new[](40, alignment...), alignment...);
    operator delete[](operator new[](40, alignment...), size_t{40}, alignment...);
    operator delete[](operator new[](40, alignment..., nothrow), alignment..., nothrow);
    assert_int_equal(news, 5);
    assert_int_equal(deletes, 5);
}

TEST(plain_forms_reach_the_replacement) {
    assert_routed();
}

TEST(aligned_forms_reach_the_replacement) {
    assert_routed(align_val_t{64});
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(plain_forms_reach_the_replacement),
        cmocka_unit_test(aligned_forms_reach_the_replacement),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
