/* A library that does nothing, so that a run on glibc pays for a preload as the others do. */
const char bench_empty = 0;
