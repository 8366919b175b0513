#include "observe/profile_format.h"

struct tally {
    size_t blocks;
    size_t bytes;
};

/* What a profile says of one site, or of all. That of the peak has the same in both. */
struct tallies {
    struct tally live;
    struct tally ever;
};

/* The two halves are read at different moments, and pprof rejects bytes in no blocks. */
static struct tally read_tally(struct reader *reader, const struct shared_tally *tally) {
    const size_t bytes = READ_FIELD(reader, tally->bytes);
    return (struct tally){larger(READ_FIELD(reader, tally->blocks), bytes != 0), bytes};
}

static struct tallies read_site(struct reader *reader, const struct profile_records *records,
                                const struct site *site, enum profile_moment moment) {
    if (moment == PROFILE_NOW)
        return (struct tallies){read_tally(reader, &site->live), read_tally(reader, &site->ever)};
    const bool saved =
        READ_FIELD(reader, site->peak_number) == READ_FIELD(reader, records->peak_number);
    const struct tally at_peak = read_tally(reader, saved ? &site->at_peak : &site->live);
    return (struct tallies){at_peak, at_peak};
}

static struct tally sum_of_tallies(struct tally first, struct tally second) {
    return (struct tally){first.blocks + second.blocks, first.bytes + second.bytes};
}

static void write_tallies(struct writer *writer, const char *before, struct tallies tallies) {
    write_number(writer, before, tallies.live.blocks);
    write_number(writer, ": ", tallies.live.bytes);
    write_number(writer, " [", tallies.ever.blocks);
    write_number(writer, ": ", tallies.ever.bytes);
    write_text(writer, "] @");
}

/* pprof offers inuse_space and alloc_space only if the header's totals differ, and makes no other
 * use of them. "heapprofile" tells it that the figures are already scaled up from the samples. */
static void write_profile_header(struct writer *writer, struct tallies total) {
    total.ever.blocks = larger(total.ever.blocks, total.live.blocks + 1);
    write_tallies(writer, "heap profile: ", total);
    write_text(writer, " heapprofile\n");
}

void profile_format_sites(struct writer *writer, struct reader *reader,
                          const struct profile_records *records, enum profile_moment moment) {
    const uint64_t count = READ_FIELD(reader, records->sites.count);
    struct tallies total = {0};
    for (uint64_t index = 1; index <= count && !reader->failed; index++) {
        const struct site *const site = reader_record(reader, &records->sites, index, sizeof *site);
        const struct tallies tallies = read_site(reader, records, site, moment);
        total = (struct tallies){sum_of_tallies(total.live, tallies.live),
                                 sum_of_tallies(total.ever, tallies.ever)};
    }
    write_profile_header(writer, total);
    if (READ_FIELD(reader, records->state) >= PROFILE_SWITCHED_ON)
        write_text(writer, "# This covers only what was allocated while profiling was on.\n");
    for (uint64_t index = 1; index <= count && !reader->failed; index++) {
        const struct site *const site = reader_record(reader, &records->sites, index, sizeof *site);
        const size_t depth = smaller(READ_FIELD(reader, site->depth), SITE_DEPTH);
        const struct tallies tallies = read_site(reader, records, site, moment);
        if (depth == 0 || tallies.ever.bytes == 0)
            continue;
        write_tallies(writer, "", tallies);
        for (size_t i = 0; i < depth; i++)
            write_aligned(writer, " 0x", READ_FIELD(reader, site->frames[i]), 16, 0);
        write_text(writer, "\n");
    }
    write_text(writer, "\nMAPPED_LIBRARIES:\n");
}

static void write_piece(struct writer *writer, const char *piece, size_t length) {
    for (size_t i = 0; i < length; i++)
        write_character(writer, piece[i]);
}

/* When the first executable mapping is of a file loaded at 0x400000, as GNU ld places a program
 * that is not position-independent, pprof moves that mapping's start down to there. `go tool pprof`
 * takes the start for the beginning of the code, and so looks up every address too high by the size
 * of the headers. An executable mapping of one byte, listed first, takes the move upon itself. */
static void write_first_byte_of_program(struct writer *writer, const char *maps, size_t length) {
    static const char pattern[] = "00400000-........ r--p";
    size_t end = 0;
    for (; end < length && maps[end] != '\n'; end++)
        if (end < sizeof pattern - 1 && pattern[end] != '.' && pattern[end] != maps[end])
            return;
    if (end == length || end < sizeof pattern)
        return;
    write_text(writer, "00400000-00400001 r-xp");
    write_piece(writer, maps + sizeof pattern - 1, end + 1 - (sizeof pattern - 1));
}

void profile_format_mappings(struct writer *writer, const char *piece, size_t length,
                             bool is_first) {
    if (is_first)
        write_first_byte_of_program(writer, piece, length);
    write_piece(writer, piece, length);
}
