// Usage: arena bump|alloc|malloc|llvm fixed|mixed|strings THREADS ROUNDS
//
// Each round, every thread makes a linked list of 100,000 nodes, and then all of them are ended:
// by a reset, or one by one for shale_malloc. The threads share one arena; each has its own
// BumpPtrAllocator, since that is not thread-safe.
#include <shale.h>

#include <llvm/Support/Allocator.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <thread>
#include <vector>

namespace {

constexpr size_t nodes = 100000;

struct Node {
    Node *next;
};

enum class Shape { fixed, mixed, strings };

unsigned char sizes[256];
char text[128];

// All that callgrind is asked to count.
template <Shape shape, class Allocate>
__attribute__((noinline)) Node *make_list(Allocate allocate) {
    Node *head = nullptr;
    for (size_t i = 0; i < nodes; i++) {
        const size_t size = shape == Shape::fixed ? 32 : sizes[i % 256];
        Node *node = static_cast<Node *>(allocate(sizeof(Node) + size));
        if (node == nullptr)
            std::abort();
        if (shape == Shape::strings)
            std::memcpy(node + 1, text, size);
        node->next = head;
        head = node;
    }
    return head;
}

template <Shape shape>
Node *make_list_by(const std::string &method, shale_arena *arena, llvm::BumpPtrAllocator *own) {
    if (method == "bump") {
        shale_arena_cursor *cursor = shale_arena_local(arena);
        return make_list<shape>([=](size_t size) { return shale_arena_bump(cursor, size, 8); });
    }
    if (method == "alloc")
        return make_list<shape>([=](size_t size) { return shale_arena_alloc(arena, size, 8); });
    if (method == "llvm")
        return make_list<shape>([=](size_t size) { return own->Allocate(size, 8); });
    return make_list<shape>([](size_t size) { return shale_malloc(size); });
}

struct alignas(128) Worker {
    llvm::BumpPtrAllocator own;
    Node *list = nullptr;

    void work(const std::string &method, const std::string &shape, shale_arena *arena) {
        own.Reset();
        if (method == "malloc") {
            while (Node *node = list) {
                list = node->next;
                shale_free(node);
            }
        }
        list = shape == "fixed"   ? make_list_by<Shape::fixed>(method, arena, &own)
               : shape == "mixed" ? make_list_by<Shape::mixed>(method, arena, &own)
                                  : make_list_by<Shape::strings>(method, arena, &own);
    }
};

int usage() {
    std::fputs("Usage: arena bump|alloc|malloc|llvm fixed|mixed|strings THREADS ROUNDS\n", stderr);
    return 2;
}

} // namespace

int main(int argc, char **argv) {
    if (argc != 5)
        return usage();
    const std::string method = argv[1];
    const std::string shape = argv[2];
    const int threads = std::atoi(argv[3]);
    const int rounds = std::atoi(argv[4]);
    if ((method != "bump" && method != "alloc" && method != "malloc" && method != "llvm") ||
        (shape != "fixed" && shape != "mixed" && shape != "strings") || threads < 1 || rounds < 1)
        return usage();
    for (unsigned char &size : sizes)
        size = static_cast<unsigned char>(std::rand() % sizeof text);
    std::memset(text, 'x', sizeof text);

    shale_arena *arena = shale_arena_create();
    std::vector<Worker> workers(threads);
    for (int round = 0; round < rounds; round++) {
        std::vector<std::thread> others;
        for (int i = 1; i < threads; i++)
            others.emplace_back([&, i] { workers[i].work(method, shape, arena); });
        workers[0].work(method, shape, arena);
        for (std::thread &other : others)
            other.join();
        shale_arena_reset(arena);
    }
    shale_arena_destroy(arena);
    return 0;
}
