/* The grains that a live block's size covers have a tag other than 0, and all other memory has tag
 * 0. So the layers below use plain pointers, a purge loses nothing, and the tags record the size.
 *
 * Neighbours differ without looking at each other, which would be a race. A slab's even blocks, its
 * odd blocks and its last block draw from separate sets of tags. Whatever follows a slab starts
 * with an even or a large block, and a large block ends in a grain of tag 0. */
#include "modes/tagging.h"

#include "core/block.h"
#include "core/slab.h"
#include "modes/extent.h"
#include "modes/harden.h"
#include "modes/mode.h"
#include "os/report.h"

#define TAGS_OF_EVEN_BLOCKS 0x007eU
#define TAGS_OF_ODD_BLOCKS 0x1f80U
#define TAGS_OF_LAST_BLOCKS 0xe000U

size_t tagging_good_size(size_t size) {
    return size > ADDRESS_LIMIT ? size : round_up(larger(size, 1), TAG_GRAIN);
}

static unsigned tags_for_block(const char *block) {
    const size_t size_class = class_of_address(block);
    if (size_class == 0)
        return TAGS_OF_EVEN_BLOCKS | TAGS_OF_ODD_BLOCKS;
    const size_t index = slab_block_number(slab_of_block(block, size_class), size_class, block);
    if (index + 1 == size_classes[size_class].capacity)
        return TAGS_OF_LAST_BLOCKS;
    return index % 2 == 0 ? TAGS_OF_EVEN_BLOCKS : TAGS_OF_ODD_BLOCKS;
}

static char *tag_block(char *block, size_t size, unsigned old_tag) {
    char *const pointer = tags_choose(block, tags_for_block(block) & ~(1U << old_tag));
    tags_write(pointer, tagging_good_size(size));
    return pointer;
}

/* A live block behind a pointer. */
struct tagged {
    char *block;
    size_t capacity;
    size_t length; /* Of the part that has the tag. */
};

static struct tagged check_pointer(const char *pointer, const char *call) {
    char *const block = without_tag(pointer);
    const size_t capacity = extent_capacity(block, call);
    /* The seal is asked first, since the first page of a block in quarantine may be fenced. */
    if (mode_is_on(MODE_HARDEN)) {
        tags_suspend();
        (void)harden_size_of(block, call);
        tags_resume();
    }
    if (tag_of(pointer) == 0 || tags_read(block) != tag_of(pointer))
        report_freed(call, block, capacity);
    size_t low = 1;
    for (size_t high = capacity / TAG_GRAIN; low < high;) {
        const size_t middle = high - (high - low) / 2;
        if (tags_read(block + (middle - 1) * TAG_GRAIN) != 0)
            low = middle;
        else
            high = middle - 1;
    }
    return (struct tagged){block, capacity, low * TAG_GRAIN};
}

/* A freed block keeps its last tag in its first byte, so that its next life gets another. Any byte
 * will do if that is lost. The hardened mode has its quarantine instead. */
void *tagging_allocate(size_t size, size_t alignment, unsigned flags) {
    if (mode_is_on(MODE_HARDEN)) {
        char *const block = harden_allocate(size, alignment, flags);
        return block == NULL ? NULL : tag_block(block, size, 0);
    }
    const bool zero_here = (flags & ALLOCATE_ZEROED) != 0 && size <= SMALL_MAX;
    char *const block =
        block_allocate(extent_needed(size, alignment, 0), alignment, zero_here ? 0 : flags);
    if (block == NULL)
        return NULL;
    const unsigned old_tag = (uint8_t)block[0] % 16;
    if (zero_here)
        memset(block, 0, tagging_good_size(size));
    return tag_block(block, size, old_tag);
}

void tagging_free(char *pointer, size_t claimed) {
    const struct tagged tagged = check_pointer(pointer, CALL_FREE);
    tags_write(tagged.block, tagged.length);
    if (mode_is_on(MODE_HARDEN)) {
        harden_free(tagged.block, claimed);
        return;
    }
    tagged.block[0] = (char)tag_of(pointer);
    block_free(tagged.block);
}

/* Changes only the tags between the old end and the new, so that small steps are cheap. A tail
 * loses its tags before it is given up. */
static bool resize_tagged(char *pointer, struct tagged tagged, size_t size) {
    if (size > ADDRESS_LIMIT)
        return false;
    const size_t length = tagging_good_size(size);
    tags_write(tagged.block + length, excess(tagged.length, length));
    tags_suspend();
    const bool resized = mode_is_on(MODE_HARDEN)
                             ? harden_resize_in_place(tagged.block, size)
                             : extent_holds(tagged.block, tagged.capacity, size, 0) ||
                                   block_resize_in_place(tagged.block, length + TAG_GRAIN);
    tags_resume();
    /* A mapping that is resized may lose its tags, or those of its last page. */
    const size_t common = smaller(length, tagged.length);
    const size_t tagged_now =
        tags_read(tagged.block + common - TAG_GRAIN) != 0 && tags_read(tagged.block) != 0 ? common
                                                                                          : 0;
    tags_write(pointer + tagged_now, (resized ? length : tagged.length) - tagged_now);
    return resized;
}

bool tagging_resize_in_place(char *pointer, size_t size) {
    return resize_tagged(pointer, check_pointer(pointer, CALL_REALLOC), size);
}

/* The block loses its tags first: below, its memory may go to another thread at any moment, and a
 * mapping that is resized may not keep them. The extra grain is for a block that stays large. */
void *tagging_reallocate(char *pointer, size_t size) {
    const struct tagged tagged = check_pointer(pointer, CALL_REALLOC);
    const size_t trailer = mode_is_on(MODE_HARDEN) ? sizeof(uint64_t) : 0;
    if (extent_suits(tagged.block, tagged.capacity, size, trailer) &&
        resize_tagged(pointer, tagged, size))
        return pointer;
    if (size > ADDRESS_LIMIT)
        return NULL;
    tags_write(tagged.block, tagged.length);
    const size_t needed = class_of_address(tagged.block) == 0
                              ? size + TAG_GRAIN
                              : extent_needed(size, MIN_ALIGNMENT, 0);
    char *const block = mode_is_on(MODE_HARDEN) ? harden_reallocate(tagged.block, size)
                                                : block_reallocate(tagged.block, needed);
    if (block != NULL)
        return tag_block(block, size, tag_of(pointer));
    tags_write(pointer, tagged.length);
    return NULL;
}

size_t tagging_size_of(const char *pointer) {
    const struct tagged tagged = check_pointer(pointer, CALL_SIZE);
    if (!mode_is_on(MODE_HARDEN))
        return tagged.length;
    tags_suspend();
    const size_t size = harden_size_of(tagged.block, CALL_SIZE);
    tags_resume();
    return size;
}
