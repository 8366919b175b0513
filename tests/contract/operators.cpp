// Every form of new and delete.
#include <new>

#include "allocator.h"
#include "blocks.h"
#include "child_process.h"

using std::align_val_t;
using std::nothrow;

static const size_t too_much = opaque(SIZE_MAX / 4);

static void *used(void *block, size_t size, size_t alignment = 16) {
    assert_true(is_aligned(block, alignment) && is_aligned(block, 16));
    assert_true(from_expected_allocator(block));
    return memset(block, 1, size);
}

static void use_every_form(size_t size, size_t boundary) {
    const align_val_t alignment{boundary};
    operator delete(used(operator new(size), size));
    operator delete(used(operator new(size), size), size);
    operator delete(used(operator new(size, nothrow), size), nothrow);
    operator delete[](used(operator new[](size), size));
    operator delete[](used(operator new[](size), size), size);
    operator delete[](used(operator new[](size, nothrow), size), nothrow);
    operator delete(used(operator new(size, alignment), size, boundary), alignment);
    operator delete(used(operator new(size, alignment), size, boundary), size, alignment);
    operator delete(used(operator new(size, alignment, nothrow), size, boundary), alignment,
                    nothrow);
    operator delete[](used(operator new[](size, alignment), size, boundary), alignment);
    operator delete[](used(operator new[](size, alignment), size, boundary), size, alignment);
    operator delete[](used(operator new[](size, alignment, nothrow), size, boundary), alignment,
                      nothrow);
}

TEST(every_form_allocates_and_frees) {
    for (size_t size = 0; size < 2 * MIB; size = size * 3 + 1) {
        for (size_t boundary = 1; boundary <= 4 * MIB; boundary *= 4)
            use_every_form(size, boundary);
    }
    const size_t before = resident_bytes();
    for (int i = 0; i < 2000; i++)
        use_every_form(30000, 64);
    assert_in_range(resident_bytes(), 0, before + 24 * MIB);
    operator delete(nullptr);
    operator delete(nullptr, 100);
    operator delete[](nullptr, 100, align_val_t{64});
}

template <typename Exception> static bool throws(void *(*allocate)()) {
    try {
        allocate();
    } catch (const Exception &) {
        return true;
    }
    return false;
}

static void *(*const throwing_forms[])() = {
    [] { return operator new(too_much); },
    [] { return operator new[](too_much); },
    [] { return operator new(too_much, align_val_t{64}); },
    [] { return operator new[](too_much, align_val_t{64}); },
};

static void *(*const nothrow_forms[])() = {
    [] { return operator new(too_much, nothrow); },
    [] { return operator new[](too_much, nothrow); },
    [] { return operator new(too_much, align_val_t{64}, nothrow); },
    [] { return operator new[](too_much, align_val_t{64}, nothrow); },
};

TEST(failure_throws_bad_alloc_or_gives_null) {
    for (const auto form : throwing_forms)
        assert_true(throws<std::bad_alloc>(form));
    for (const auto form : nothrow_forms)
        assert_null(form());
}

static int handler_calls;

struct handler_gave_up : std::bad_alloc {};

static void throw_on_third_call() {
    if (++handler_calls % 3 == 0)
        throw handler_gave_up();
}

TEST(the_handler_is_called_until_it_throws) {
    std::set_new_handler(throw_on_third_call);
    for (const auto form : throwing_forms)
        assert_true(throws<handler_gave_up>(form));
    for (const auto form : nothrow_forms)
        assert_null(form());
    assert_int_equal(handler_calls, 24);
}

static void *reserve;

static void free_the_reserve() {
    handler_calls++;
    operator delete(reserve);
    std::set_new_handler(nullptr);
}

TEST(new_succeeds_once_the_handler_makes_room) {
    const struct rlimit limit = {400 * MIB, 400 * MIB};
    assert_int_equal(setrlimit(RLIMIT_AS, &limit), 0);
    reserve = operator new(250 * MIB);
    std::set_new_handler(free_the_reserve);
    operator delete(used(operator new(250 * MIB), 1));
    assert_int_equal(handler_calls, 1);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_form_allocates_and_frees),
        cmocka_unit_test(failure_throws_bad_alloc_or_gives_null),
        cmocka_unit_test(the_handler_is_called_until_it_throws),
        cmocka_unit_test(new_succeeds_once_the_handler_makes_room),
    };
    return RUN_ON_ALLOCATOR(tests, argc, argv);
}
