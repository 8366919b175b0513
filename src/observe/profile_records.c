#include "observe/profile_records.h"

INTERNAL_DEFINITION struct profile_records profile_records = {
    .sites = {.record_size = sizeof(struct site)}};

void profile_change_site(struct site *site, size_t blocks, size_t bytes) {
    const size_t number = counter_get(&profile_records.peak_number);
    const size_t saved = counter_get(&site->peak_number);
    const size_t blocks_before = counter_get(&site->live.blocks);
    const size_t bytes_before = counter_get(&site->live.bytes);
    if (saved < number && counter_replace(&site->peak_number, saved, number)) {
        counter_set(&site->at_peak.blocks, blocks_before);
        counter_set(&site->at_peak.bytes, bytes_before);
    }
    counter_add(&site->live.blocks, blocks);
    counter_add(&site->live.bytes, bytes);
    const size_t live = counter_add(&profile_records.live, bytes);
    const size_t peak = counter_get(&profile_records.peak);
    if (live > peak && counter_replace(&profile_records.peak, peak, live))
        counter_add(&profile_records.peak_number, 1);
}

void profile_restart_peak(void) {
    counter_set(&profile_records.peak, counter_get(&profile_records.live));
    counter_add(&profile_records.peak_number, 1);
}
