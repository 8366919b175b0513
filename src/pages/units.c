/* The search uses a tree of hints, three levels of sixteen, for each view. A bottom hint is at
 * least the length of the longest run that can start in its word, up to UNITS_LONG_RUN; any other
 * is at least each of its children. A claim leaves the hints too high, and the search that finds
 * one so lowers it.
 *
 * Releasing writes the bitmap and then reads the hints; lowering writes a hint and then reads what
 * it summarises. For one of the two to see the other, and for releases in neighbouring words to see
 * each other, every access to `free` and to the hints is sequentially consistent. A thread stopped
 * between its two steps may hide free units, but blocks nobody. */
#include "pages/units.h"

#include "os/report.h"

#define HINT_BOTTOM 2

_Static_assert(LEAF_WORDS == HINT_FANOUT * HINT_FANOUT * HINT_FANOUT, "three levels cover a leaf");

static _Atomic uint8_t *hint_at(struct leaf *leaf, enum view view, unsigned level, size_t node) {
    static const size_t first[] = {0, HINT_FANOUT, HINT_FANOUT + HINT_FANOUT * HINT_FANOUT};
    return &leaf->hints[view][first[level] + node];
}

static void raise_hint(struct leaf *leaf, enum view view, unsigned level, size_t node, size_t run) {
    const uint8_t value = (uint8_t)smaller(run, UNITS_LONG_RUN);
    for (;; level--, node /= HINT_FANOUT) {
        _Atomic uint8_t *const hint = hint_at(leaf, view, level, node);
        uint8_t seen = atomic_load(hint);
        while (seen < value && !atomic_compare_exchange_weak(hint, &seen, value)) {
        }
        if (level == 0)
            return;
    }
}

uint64_t units_in_view(struct leaf *leaf, enum view view, size_t word) {
    const uint64_t unheld = atomic_load(&leaf->bits[word].free);
    return view == VIEW_FREE ? unheld : unheld & units_word_with(leaf, word, UNIT_RESIDENT);
}

/* How many units in the view follow on from `unit`, counting until there are `enough`. */
static size_t run_from(struct leaf *leaf, enum view view, size_t unit, size_t enough) {
    size_t end = unit;
    while (end < LEAF_UNITS && end - unit < enough) {
        const unsigned ones = trailing_ones(units_in_view(leaf, view, end / 64) >> end % 64);
        end += ones;
        if (ones == 0 || end % 64 != 0)
            break;
    }
    return end - unit;
}

/* Likewise for those that lead up to `unit`. */
static size_t run_before(struct leaf *leaf, enum view view, size_t unit, size_t enough) {
    size_t first = unit;
    while (first > 0 && unit - first < enough) {
        const size_t last = first - 1;
        const unsigned ones =
            leading_ones(units_in_view(leaf, view, last / 64) << (63 - last % 64));
        first -= ones;
        if (ones == 0 || first % 64 != 0)
            break;
    }
    return unit - first;
}

/* Gives the first run of `count` that starts in the word or, failing that, the longest. */
static struct run best_run_in_word(struct leaf *leaf, enum view view, size_t word, size_t count) {
    struct run best = {0, 0};
    for (uint64_t bits = units_in_view(leaf, view, word); bits != 0 && best.count < count;) {
        struct run run = take_lowest_run(&bits);
        if (run.first + run.count == 64 && run.count < count)
            run.count += run_from(leaf, view, (word + 1) * 64, count - run.count);
        if (run.count > best.count)
            best = (struct run){word * 64 + run.first, run.count};
    }
    return best;
}

static size_t true_hint(struct leaf *leaf, enum view view, unsigned level, size_t node) {
    if (level == HINT_BOTTOM)
        return smaller(best_run_in_word(leaf, view, node, UNITS_LONG_RUN).count, UNITS_LONG_RUN);
    size_t most = 0;
    for (size_t child = node * HINT_FANOUT; child < (node + 1) * HINT_FANOUT; child++)
        most = larger(most, atomic_load(hint_at(leaf, view, level + 1, child)));
    return most;
}

static void lower_hint(struct leaf *leaf, enum view view, unsigned level, size_t node) {
    _Atomic uint8_t *const hint = hint_at(leaf, view, level, node);
    const size_t value = true_hint(leaf, view, level, node);
    if (value >= atomic_load(hint))
        return;
    atomic_store(hint, (uint8_t)value);
    const size_t since = true_hint(leaf, view, level, node);
    if (since > value)
        raise_hint(leaf, view, level, node, since);
}

struct search {
    struct leaf *leaf;
    enum view view;
    size_t count;
    size_t order; /* 0 to go upwards, HINT_FANOUT - 1 to go downwards. */
    size_t step;  /* The run must start at a multiple of this. */
    size_t tries; /* How many more words may be looked at. */
};

/* The hints know nothing of alignment, so a search for an exact aligned fit has to give up. */
#define ALIGNED_TRIES 64

static bool search_word(struct search *search, size_t word, size_t *unit) {
    search->tries--;
    if (search->step == 1) {
        const struct run run = best_run_in_word(search->leaf, search->view, word, search->count);
        *unit = run.first;
        return run.count >= search->count;
    }
    for (*unit = round_up(word * 64, search->step); *unit / 64 == word; *unit += search->step)
        if (run_from(search->leaf, search->view, *unit, search->count) >= search->count)
            return true;
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion): three levels deep. */
static bool search_below(struct search *search, unsigned level, size_t parent, size_t *unit) {
    const size_t needed = smaller(search->count, UNITS_LONG_RUN);
    _Atomic uint8_t *const hints = hint_at(search->leaf, search->view, level, 0);
    for (size_t child = 0; child < HINT_FANOUT && search->tries != 0; child++) {
        const size_t node = parent * HINT_FANOUT + (child ^ search->order);
        if (atomic_load(&hints[node]) < needed)
            continue;
        if (level == HINT_BOTTOM ? search_word(search, node, unit)
                                 : search_below(search, level + 1, node, unit))
            return true;
        lower_hint(search->leaf, search->view, level, node);
    }
    return false;
}

bool units_find_highest(struct leaf *leaf, enum view view, size_t count, size_t *unit) {
    struct search search = {leaf, view, count, HINT_FANOUT - 1, 1, SIZE_MAX};
    return search_below(&search, 0, 0, unit);
}

static bool claim_found(struct search search, size_t count, size_t step, struct units *claimed) {
    for (search.leaf = next_leaf(NULL); search.leaf != NULL; search.leaf = next_leaf(search.leaf)) {
        for (size_t unit; search_below(&search, 0, 0, &unit);) {
            const size_t first = round_up(unit, step);
            *claimed = (struct units){search.leaf, first, first + count};
            if (units_claim(*claimed))
                return true;
        }
    }
    return false;
}

/* An aligned block leaves a hole that fits the next one exactly, so that is looked for first. Then
 * any run will do that has room for the padding. */
bool units_claim_lowest(enum view view, size_t count, size_t step, struct units *claimed) {
    const struct search exact = {NULL, view, count, 0, step, ALIGNED_TRIES};
    const struct search padded = {NULL, view, count + step - 1, 0, 1, SIZE_MAX};
    return (step > 1 && claim_found(exact, count, step, claimed)) ||
           claim_found(padded, count, step, claimed);
}

/* Words are claimed upwards, so of two claims that overlap, one succeeds. */
bool units_claim(struct units units) {
    for (size_t word = units.first / 64; word * 64 < units.end; word++) {
        const uint64_t wanted = bits_in_word(units.first, units.end, word);
        _Atomic uint64_t *const bitmap = &units.leaf->bits[word].free;
        uint64_t seen = atomic_load(bitmap);
        do {
            if ((seen & wanted) != wanted) {
                if (word * 64 > units.first)
                    units_release((struct units){units.leaf, units.first, word * 64});
                return false;
            }
        } while (!atomic_compare_exchange_weak(bitmap, &seen, seen & ~wanted));
    }
    return true;
}

/* Raises the hints as if all the released units were in the view, which at worst overstates. */
static void announce_units(struct units units, enum view view) {
    const size_t first = units.first - run_before(units.leaf, view, units.first, UNITS_LONG_RUN);
    const size_t end = units.end + run_from(units.leaf, view, units.end, UNITS_LONG_RUN);
    for (size_t word = first / 64; word * 64 < units.end; word++)
        raise_hint(units.leaf, view, HINT_BOTTOM, word, end - larger(first, word * 64));
}

void units_release(struct units units) {
    bool resident = false;
    for (size_t word = units.first / 64; word * 64 < units.end; word++) {
        const uint64_t held = bits_in_word(units.first, units.end, word);
        resident |= (units_word_with(units.leaf, word, UNIT_RESIDENT) & held) != 0;
        ASSERT((atomic_load(&units.leaf->bits[word].free) & held) == 0);
        atomic_fetch_or(&units.leaf->bits[word].free, held);
    }
    if (resident)
        announce_units(units, VIEW_RESIDENT);
    announce_units(units, VIEW_FREE);
}

/* Atomic only because neighbours share the word: `free` does the ordering. */
static _Atomic uint64_t *state_word(struct leaf *leaf, size_t word, enum unit_state state) {
    struct unit_bits *const bits = &leaf->bits[word];
    _Atomic uint64_t *const words[] = {&bits->committed, &bits->resident, &bits->written,
                                       &bits->hollow};
    return words[state];
}

uint64_t units_word_with(struct leaf *leaf, size_t word, enum unit_state state) {
    return atomic_load_explicit(state_word(leaf, word, state), memory_order_relaxed);
}

size_t units_size_with(struct units units, enum unit_state state) {
    size_t count = 0;
    for (size_t word = units.first / 64; word * 64 < units.end; word++)
        count += count_bits(units_word_with(units.leaf, word, state) &
                            bits_in_word(units.first, units.end, word));
    return count * UNIT;
}

void units_mark(struct units units, enum unit_state state) {
    for (size_t word = units.first / 64; word * 64 < units.end; word++) {
        const uint64_t held = bits_in_word(units.first, units.end, word);
        if ((units_word_with(units.leaf, word, state) & held) != held)
            atomic_fetch_or_explicit(state_word(units.leaf, word, state), held,
                                     memory_order_relaxed);
    }
}

void units_unmark(struct units units, enum unit_state state) {
    for (size_t word = units.first / 64; word * 64 < units.end; word++) {
        const uint64_t held = bits_in_word(units.first, units.end, word);
        if ((units_word_with(units.leaf, word, state) & held) != 0)
            atomic_fetch_and_explicit(state_word(units.leaf, word, state), ~held,
                                      memory_order_relaxed);
    }
}
