#include "modes/extent.h"

#include "core/block.h"
#include "core/slab.h"
#include "os/report.h"

size_t extent_capacity(const char *address, const char *call) {
    const size_t capacity = block_size_of(address, call);
    const size_t size_class = class_of_address(address);
    if (size_class != 0 && !slab_has_block_at(slab_of_block(address, size_class), address))
        report_call(call, " of an interior pointer", address, capacity);
    return capacity;
}

bool extent_is_free(const char *block) {
    const size_t size_class = class_of_address(block);
    return size_class != 0 && slab_block_is_free(slab_of_block(block, size_class), block);
}
