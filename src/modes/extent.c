#include "modes/extent.h"

#include "core/block.h"
#include "os/report.h"

static size_t number_in_slab(const char *address, size_t size_class) {
    return slab_block_number(slab_of_block(address, size_class), size_class, address);
}

size_t extent_capacity(const char *address, const char *call) {
    const size_t capacity = block_size_of(address, call);
    const size_t size_class = class_of_address(address);
    if (size_class != 0 && number_in_slab(address, size_class) == size_classes[size_class].capacity)
        report_call(call, " of an interior pointer", address, capacity);
    return capacity;
}

bool extent_is_free(const char *block) {
    const size_t size_class = class_of_address(block);
    return size_class != 0 && slab_block_is_free(slab_at(block), number_in_slab(block, size_class));
}
