/* Huge pages that a fork has left half shared. A write to a shared huge page copies one small page,
 * and the kernel keeps the whole of the old one even when the other process has gone. Nothing tells
 * when that is, so passes that split such pages follow each fork at doubling intervals. */
#ifndef SHALE_PAGES_REPAIR_H
#define SHALE_PAGES_REPAIR_H

#include "pages/purge.h"

/* Before a fork, so that both processes inherit it. */
INTERNAL void repair_note_fork(void);

/* Spends quota on the pass that is due, if any. */
INTERNAL void repair_continue(struct purge *purge, uint64_t now);

/* A whole pass now, if there has ever been a fork. */
INTERNAL void repair_all(void);

#endif
