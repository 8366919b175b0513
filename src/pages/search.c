/* Each leaf has a tree of hints for each view:
 *
 *   for any run of N units:  N <= the hint of some granule that it touches
 *   for any hint:            hint <= its parent
 *
 * A claim leaves the hints too high, and the search that finds one so lowers it. A release looks
 * only at its own granules, and takes a run that reaches an edge to be endless.
 *
 * Releasing writes the bitmap and then reads the hints; lowering writes a hint and then reads what
 * it summarises. For one of the two to see the other, and for releases in neighbouring words to see
 * each other, every access to `free` and to the hints is sequentially consistent. A thread stopped
 * between its two steps may hide free units, but blocks nobody. */
#include "pages/search.h"

#include "os/report.h"

#define HINT_ENDLESS UINT16_MAX

_Static_assert(LEAF_GRANULES <= HINT_FANOUT * HINT_FANOUT * HINT_FANOUT, "the tree covers a leaf");

ALWAYS_INLINE uint64_t word_in_view(struct leaf *leaf, enum view view, size_t word) {
    if (granule_at(leaf, word * 64) == NULL)
        return 0;
    const uint64_t unheld = atomic_load(units_word(leaf, word, UNIT_FREE));
    return view != VIEW_BACKED ? unheld
                               : unheld & atomic_load_explicit(units_word(leaf, word, UNIT_BACKED),
                                                               memory_order_relaxed);
}

size_t units_from(struct leaf *leaf, enum view view, size_t unit, size_t enough) {
    size_t end = unit;
    while (end < LEAF_UNITS && end - unit < enough) {
        const unsigned ones = trailing_ones(word_in_view(leaf, view, end / 64) >> end % 64);
        end += ones;
        if (ones == 0 || end % 64 != 0)
            break;
    }
    return smaller(end - unit, enough);
}

size_t units_before(struct leaf *leaf, enum view view, size_t unit, size_t enough) {
    size_t first = unit;
    while (first > 0 && unit - first < enough) {
        const size_t last = first - 1;
        const unsigned ones = leading_ones(word_in_view(leaf, view, last / 64) << (63 - last % 64));
        first -= ones;
        if (ones == 0 || first % 64 != 0)
            break;
    }
    return smaller(unit - first, enough);
}

struct units units_run_at(struct leaf *leaf, enum view view, size_t unit, size_t count) {
    const size_t end = unit + GRANULE_UNITS;
    struct units best = {leaf, unit, unit};
    for (size_t next = unit; next < end && best.end - best.first < count;) {
        const uint64_t bits = word_in_view(leaf, view, next / 64) >> next % 64;
        if (bits == 0) {
            next = round_down(next, 64) + 64;
            continue;
        }
        struct units run = {leaf, next + lowest_bit(bits), 0};
        run.end = run.first + units_from(leaf, view, run.first,
                                         view == VIEW_PURGEABLE ? end - run.first : count);
        next = run.end + 1;
        if (view != VIEW_PURGEABLE && run.first == unit)
            run.first -= units_before(leaf, view, unit, count);
        if (units_size(run) > units_size(best) &&
            (view != VIEW_PURGEABLE || units_size_with(run, UNIT_BACKED) != 0))
            best = run;
    }
    return best;
}

static void raise_hint(struct leaf *leaf, enum view view, size_t node, size_t value) {
    for (;; node = (node - 1) / HINT_FANOUT) {
        _Atomic uint16_t *const hint = &leaf->hints[node][view];
        uint16_t seen = atomic_load(hint);
        while (seen < value && !atomic_compare_exchange_weak(hint, &seen, (uint16_t)value)) {
        }
        if (node == 0)
            return;
    }
}

static size_t highest_child(struct leaf *leaf, enum view view, size_t node) {
    const size_t first = node * HINT_FANOUT + 1;
    size_t most = 0;
    for (size_t child = first; child < smaller(first + HINT_FANOUT, HINT_COUNT); child++)
        most = larger(most, atomic_load(&leaf->hints[child][view]));
    return most;
}

/* What the hint should be, except that a run longer than `enough` may be taken to be endless. */
static size_t true_hint(struct leaf *leaf, enum view view, size_t node, size_t enough) {
    if (node < HINT_FIRST_BOTTOM)
        return highest_child(leaf, view, node);
    const struct units run =
        units_run_at(leaf, view, (node - HINT_FIRST_BOTTOM) * GRANULE_UNITS, enough + 1);
    return run.end - run.first > enough ? HINT_ENDLESS : run.end - run.first;
}

static void lower_hint(struct leaf *leaf, enum view view, size_t node, size_t value) {
    if (value >= atomic_load(&leaf->hints[node][view]))
        return;
    atomic_store(&leaf->hints[node][view], (uint16_t)value);
    const size_t since = true_hint(leaf, view, node, value);
    if (since > value)
        raise_hint(leaf, view, node, since);
}

/* For a node whose hint is high enough. NOLINTNEXTLINE(misc-no-recursion): four levels deep. */
static bool search_node(const struct search *search, struct leaf *leaf, size_t node) {
    if (node >= HINT_FIRST_BOTTOM) {
        const struct units run = units_run_at(
            leaf, search->view, (node - HINT_FIRST_BOTTOM) * GRANULE_UNITS, search->count);
        if (run.end - run.first >= search->count)
            return search->found(search->context, run);
        lower_hint(leaf, search->view, node, run.end - run.first);
        return false;
    }
    for (size_t step = 0; step < HINT_FANOUT; step++) {
        const size_t child =
            node * HINT_FANOUT + (search->downwards ? HINT_FANOUT - step : step + 1);
        if (child < HINT_COUNT && atomic_load(&leaf->hints[child][search->view]) >= search->count &&
            search_node(search, leaf, child))
            return true;
    }
    lower_hint(leaf, search->view, node, highest_child(leaf, search->view, node));
    return false;
}

bool units_search(const struct search *search) {
    ASSERT(search->count != 0 && search->count <= HINT_ENDLESS);
    for (struct leaf *leaf = next_leaf(NULL); leaf != NULL; leaf = next_leaf(leaf))
        if (atomic_load(&leaf->hints[0][search->view]) >= search->count &&
            search_node(search, leaf, 0))
            return true;
    return false;
}

static bool claim_in_word(struct units units, size_t word) {
    if (word * 64 >= LEAF_UNITS || granule_at(units.leaf, word * 64) == NULL)
        return false;
    const uint64_t wanted = bits_in_word(units.first, units.end, word);
    _Atomic uint64_t *const bitmap = units_word(units.leaf, word, UNIT_FREE);
    for (uint64_t seen = atomic_load(bitmap); (seen & wanted) == wanted;)
        if (atomic_compare_exchange_weak(bitmap, &seen, seen & ~wanted))
            return true;
    return false;
}

/* Words are claimed upwards, so of two claims that overlap, one succeeds. */
bool units_claim(struct units units) {
    for (size_t word = units.first / 64; word * 64 < units.end; word++) {
        if (claim_in_word(units, word))
            continue;
        if (word * 64 > units.first)
            units_release((struct units){units.leaf, units.first, word * 64});
        return false;
    }
    return true;
}

/* Raises the hints for released units that lie within one granule, as if all were in the view. */
ALWAYS_INLINE void announce_units(struct units units, enum view view) {
    const struct units granule = units_granules(units);
    const size_t first =
        units.first - units_before(units.leaf, view, units.first, units.first - granule.first);
    const size_t end = units.end + units_from(units.leaf, view, units.end, granule.end - units.end);
    const size_t node = HINT_FIRST_BOTTOM + units.first / GRANULE_UNITS;
    raise_hint(units.leaf, view, node,
               first == granule.first || end == granule.end ? HINT_ENDLESS : end - first);
    if (view == VIEW_FREE && (word_in_view(units.leaf, VIEW_BACKED, granule.first / 64) |
                              word_in_view(units.leaf, VIEW_BACKED, granule.first / 64 + 1)) != 0)
        raise_hint(units.leaf, VIEW_PURGEABLE, node, end - first);
}

void units_release(struct units units) {
    _Static_assert(GRANULE_UNITS == 2 * 64, "announce_units reads a granule as two words");
    for (size_t first = units.first; first < units.end;) {
        const struct units part = {units.leaf, first,
                                   smaller(round_up(first + 1, GRANULE_UNITS), units.end)};
        const bool backed = units_size_with(part, UNIT_BACKED) != 0;
        ASSERT(units_size_with(part, UNIT_FREE) == 0);
        for (size_t word = first / 64; word * 64 < part.end; word++)
            atomic_fetch_or(units_word(part.leaf, word, UNIT_FREE),
                            bits_in_word(first, part.end, word));
        if (backed)
            announce_units(part, VIEW_BACKED);
        announce_units(part, VIEW_FREE);
        first = part.end;
    }
}
