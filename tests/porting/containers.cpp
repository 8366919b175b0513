// shale.hpp, on the prefixed library, so that only what asks for Shale is on its heap.
#include <shale.hpp>

#include <list>
#include <map>
#include <memory>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

#include "blocks.h"

template <class T> using vector = std::vector<T, shale::allocator<T>>;

template <class Error, class Action> static bool throws(Action action) {
    try {
        action();
    } catch (const Error &) {
        return true;
    }
    return false;
}

static size_t live_bytes() {
    shale_trim();
    shale_statistics heap;
    shale_stats(&heap, sizeof heap);
    return heap.live_bytes;
}

struct alignas(256) wide {
    char byte;
};

struct tree {
    vector<tree> children;
};

TEST(containers_live_on_shale_and_give_everything_back) {
    const size_t before = live_bytes();
    {
        vector<int> numbers;
        std::map<int, int, std::less<>, shale::allocator<std::pair<const int, int>>> squares;
        std::list<wide, shale::allocator<wide>> aligned;
        for (int i = 0; i < 10000; i++) {
            numbers.push_back(i);
            squares[i] = i * i;
            assert_true(is_aligned(&aligned.emplace_back(), alignof(wide)));
        }
        const int *const first = numbers.data();
        vector<int> moved;
        moved = std::move(numbers);
        assert_ptr_equal(moved.data(), first);
        assert_int_equal(squares.at(moved.back()), 9999 * 9999);

        tree root;
        root.children.resize(3);
        const auto shared = std::allocate_shared<long>(shale::allocator<char>(), 5);
        assert_true(shale_owns(first) && shale_owns(&squares[7]) && shale_owns(&aligned.back()));
        assert_true(shale_owns(root.children.data()) && shale_owns(shared.get()));
        assert_false(shale_owns(std::vector<int>(9).data()));
        assert_true(live_bytes() > before + 2 * MIB);
    }
    assert_in_range(live_bytes(), 0, before);
    static_assert(shale::allocator<int>() == shale::allocator<wide>());
    static_assert(!(shale::allocator<int>() != shale::allocator<void>()));
}

TEST(failure_throws) {
    shale::allocator<long> longs;
    shale::arena_resource arena;
    assert_true(throws<std::bad_array_new_length>([&] { (void)longs.allocate(SIZE_MAX / 2); }));
    assert_true(throws<std::bad_alloc>([&] { (void)longs.allocate(SIZE_MAX / 16); }));
    assert_true(throws<std::bad_alloc>([&] { (void)arena.allocate(opaque(SIZE_MAX / 2)); }));
    assert_true(shale_owns(arena.allocate(0)));
}

static int handler_calls;

static void lift_the_limit() {
    handler_calls++;
    REQUIRE(shale_configure("SHALE_LIMIT", "") == 0);
}

TEST(the_new_handler_may_make_room) {
    shale::arena_resource arena;
    std::set_new_handler(lift_the_limit);
    assert_int_equal(shale_configure("SHALE_LIMIT", "1M"), 0);
    assert_true(shale_owns(vector<char>(8 * MIB).data()));
    assert_int_equal(shale_configure("SHALE_LIMIT", "1M"), 0);
    assert_true(shale_owns(arena.allocate(16 * MIB)));
    assert_true(throws<std::bad_alloc>([&] { (void)arena.allocate(8, opaque(24)); }));
    assert_int_equal(handler_calls, 2);
    std::set_new_handler(nullptr);
}

static void fill_a_table(std::pmr::memory_resource *resource, char letter) {
    std::pmr::unordered_map<int, std::pmr::string> table(resource);
    for (int i = 0; i < 10000; i++)
        table[i].assign(100, letter);
    for (const auto &entry : table)
        REQUIRE(shale_owns(entry.second.data()) && is_filled(entry.second.data(), 100, letter));
}

TEST(threads_share_a_resource_whose_blocks_end_together) {
    const size_t before = live_bytes();
    {
        shale::arena_resource arena;
        std::thread other(fill_a_table, &arena, 'a');
        fill_a_table(&arena, 'b');
        other.join();
        assert_true(is_aligned(arena.allocate(1, 4 * KIB), 4 * KIB));
        assert_string_equal(shale_arena_strdup(arena.arena(), "text"), "text");
        assert_true(arena == arena && arena != shale::arena_resource());

        const size_t full = live_bytes();
        assert_true(full > before + 2 * MIB);
        arena.release();
        assert_true(live_bytes() < full - MIB);
        fill_a_table(&arena, 'c');
    }
    assert_in_range(live_bytes(), 0, before + 64 * KIB);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(containers_live_on_shale_and_give_everything_back),
        cmocka_unit_test(failure_throws),
        cmocka_unit_test(the_new_handler_may_make_room),
        cmocka_unit_test(threads_share_a_resource_whose_blocks_end_together),
    };
    return run_listed_tests(tests, COUNT_OF(tests), argc > 1 ? argv[1] : nullptr);
}
