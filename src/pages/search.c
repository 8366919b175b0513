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

_Static_assert(GRANULE_UNITS == 2 * 64, "a granule is read as two words");

ALWAYS_INLINE uint64_t half_in_view(struct granule *granule, enum view view, size_t half) {
    const uint64_t unheld = atomic_load(&granule->bits[half][UNIT_FREE]);
    return view != VIEW_BACKED ? unheld
                               : unheld & atomic_load_explicit(&granule->bits[half][UNIT_BACKED],
                                                               memory_order_relaxed);
}

ALWAYS_INLINE uint64_t word_in_view(struct leaf *leaf, enum view view, size_t word) {
    struct granule *const granule = granule_at(leaf, word * 64);
    return granule == NULL ? 0 : half_in_view(granule, view, word % 2);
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
    struct granule *const granule = granule_at(leaf, unit);
    struct units best = {leaf, unit, unit};
    if (granule == NULL)
        return best;
    uint64_t halves[2] = {half_in_view(granule, view, 0), half_in_view(granule, view, 1)};
    while ((halves[0] | halves[1]) != 0 && best.end - best.first < count) {
        const bool low = halves[0] != 0;
        const struct run bits = low ? take_lowest_run(&halves[0]) : take_lowest_run(&halves[1]);
        struct units run = {leaf, unit + (low ? 0 : 64) + bits.first, 0};
        run.end = run.first + bits.count;
        if (run.end == unit + 64 && (halves[1] & 1) != 0)
            run.end += take_lowest_run(&halves[1]).count;
        const size_t lacking = view == VIEW_PURGEABLE ? 0 : excess(count, run.end - run.first);
        if (lacking != 0 && run.end == unit + GRANULE_UNITS)
            run.end += units_from(leaf, view, run.end, lacking);
        if (view != VIEW_PURGEABLE && run.first == unit)
            run.first -= units_before(leaf, view, unit, count);
        if (run.end - run.first > best.end - best.first &&
            (view != VIEW_PURGEABLE || units_size_with(run, UNIT_BACKED) != 0))
            best = run;
    }
    return best;
}

ALWAYS_INLINE void raise_hint(_Atomic uint16_t *hint, size_t value) {
    uint16_t seen = atomic_load(hint);
    while (UNLIKELY(seen < value) && !atomic_compare_exchange_weak(hint, &seen, (uint16_t)value)) {
    }
}

/* Those of a node and of all above it, with a value for each view. */
ALWAYS_INLINE void raise_hints(struct leaf *leaf, size_t node, const size_t *values) {
    for (;; node = (node - 1) / HINT_FANOUT) {
        raise_hint(&leaf->hints[node][VIEW_BACKED], values[VIEW_BACKED]);
        raise_hint(&leaf->hints[node][VIEW_FREE], values[VIEW_FREE]);
        raise_hint(&leaf->hints[node][VIEW_PURGEABLE], values[VIEW_PURGEABLE]);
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
    size_t since[VIEW_COUNT] = {0};
    since[view] = true_hint(leaf, view, node, value);
    if (since[view] > value)
        raise_hints(leaf, node, since);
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
    const enum view view = search->view;
    const size_t count = search->count;
    const size_t first = node * HINT_FANOUT + 1;
    const size_t step = search->downwards ? SIZE_MAX : 1;
    size_t left = smaller(HINT_FANOUT, excess(HINT_COUNT, first));
    for (size_t child = search->downwards ? first + left - 1 : first; left-- != 0; child += step)
        if (atomic_load(&leaf->hints[child][view]) >= count && search_node(search, leaf, child))
            return true;
    lower_hint(leaf, view, node, highest_child(leaf, view, node));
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

/* The run of a granule that bits [first, end) lie in, as if they were all set. */
ALWAYS_INLINE struct run run_around(uint64_t low, uint64_t high, size_t first, size_t end) {
    if (first > 64)
        first -= leading_ones(high << (128 - first));
    if (first - 1 < 64)
        first -= leading_ones(low << (64 - first));
    if (end < 64)
        end += trailing_ones(low >> end);
    if (end - 64 < 64)
        end += trailing_ones(high >> (end - 64));
    return (struct run){first, end - first};
}

static size_t hint_of_run(struct run run) {
    return run.first == 0 || run.first + run.count == GRANULE_UNITS ? HINT_ENDLESS : run.count;
}

/* Units [first, end) of one granule. If any of them is backed, all count as backed. */
static void release_in_granule(struct leaf *leaf, size_t unit, size_t first, size_t end) {
    struct granule *const granule = granule_at(leaf, unit);
    uint64_t backed = 0;
    for (size_t half = first / 64; half * 64 < end; half++) {
        const uint64_t bits = bits_in_word(first, end, half);
        backed |=
            bits & atomic_load_explicit(&granule->bits[half][UNIT_BACKED], memory_order_relaxed);
        ASSERT((atomic_load(&granule->bits[half][UNIT_FREE]) & bits) == 0);
        atomic_fetch_or(&granule->bits[half][UNIT_FREE], bits);
    }
    const uint64_t idle[2] = {half_in_view(granule, VIEW_BACKED, 0),
                              half_in_view(granule, VIEW_BACKED, 1)};
    const struct run unheld = run_around(half_in_view(granule, VIEW_FREE, 0),
                                         half_in_view(granule, VIEW_FREE, 1), first, end);
    const size_t values[VIEW_COUNT] = {
        [VIEW_FREE] = hint_of_run(unheld),
        [VIEW_BACKED] = backed == 0 ? 0 : hint_of_run(run_around(idle[0], idle[1], first, end)),
        [VIEW_PURGEABLE] = (idle[0] | idle[1]) == 0 ? 0 : unheld.count};
    raise_hints(leaf, HINT_FIRST_BOTTOM + unit / GRANULE_UNITS, values);
}

void units_release(struct units units) {
    ASSERT(units.first < units.end);
    for (size_t unit = units_granules(units).first; unit < units.end; unit += GRANULE_UNITS)
        release_in_granule(units.leaf, unit, excess(units.first, unit),
                           smaller(units.end - unit, GRANULE_UNITS));
}
