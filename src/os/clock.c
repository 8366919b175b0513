/* The system's clock can step back, as when a process is restored on another machine. Shale's goes
 * on from where it was. All of this is relaxed: times only steer policy. */
#include "base/counter.h"
#include "os/os.h"

static struct {
    _Alignas(CACHE_LINE) counter latest;
    counter offset;
    counter longest_gap;
} steady_clock;

/* `latest` is read before the clock is, so a thread that is merely late sees no step. */
uint64_t os_microseconds(void) {
    size_t latest = counter_get(&steady_clock.latest);
    const size_t offset = counter_get(&steady_clock.offset);
    const uint64_t now = os_read_clock() + offset;
    if (now < latest) {
        counter_replace(&steady_clock.offset, offset, offset + latest - now);
        return latest;
    }
    while (now > latest && !counter_replace(&steady_clock.latest, latest, now))
        latest = counter_get(&steady_clock.latest);
    if (now > latest && latest != 0 && now - latest > counter_get(&steady_clock.longest_gap))
        counter_set(&steady_clock.longest_gap, now - latest);
    return now;
}

uint64_t os_longest_silence(void) {
    return counter_get(&steady_clock.longest_gap);
}
