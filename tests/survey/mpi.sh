# shellcheck shell=sh
# MPI over UCX, which hooks libc's memory functions.

write_ring() {
    cat >ring.c <<'END'
/* Ranks pass freshly allocated buffers round a ring. Each also proves that UCX carried its
 * messages, and that UCX's memory hooks, which this program does not install, hear of a freed
 * buffer's pages. */
#include "blocks.h"

#include <dlfcn.h>
#include <malloc.h>
#include <mpi.h>
#include <ucm/api/ucm.h>
#include <ucp/api/ucp.h>

static size_t sent_by_ucx;

/* Volatile, since libc's headers tell the compiler that free never calls back into this file. */
static const char *volatile watched;
static volatile bool heard;

ucs_status_ptr_t ucp_tag_send_nbx(ucp_ep_h endpoint, const void *buffer, size_t count,
                                  ucp_tag_t tag, const ucp_request_param_t *parameters) {
    __typeof__(ucp_tag_send_nbx) *const next = dlsym(RTLD_NEXT, "ucp_tag_send_nbx");
    sent_by_ucx += count;
    return next(endpoint, buffer, count, tag, parameters);
}

static void hear(ucm_event_type_t type, ucm_event_t *event, void *unused) {
    (void)type, (void)unused;
    heard |= (uintptr_t)watched - (uintptr_t)event->vm_unmapped.address < event->vm_unmapped.size;
}

static void pass_on(int rank, int ranks, size_t size, int step) {
    char *const out = malloc(size);
    char *const in = malloc(size);
    REQUIRE(out != NULL && in != NULL);
    memset(out, step * ranks + rank, size);
    const int from = (rank + ranks - 1) % ranks;
    const size_t before = sent_by_ucx;
    MPI_Sendrecv(out, (int)size, MPI_BYTE, (rank + 1) % ranks, step, in, (int)size, MPI_BYTE, from,
                 step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    REQUIRE(sent_by_ucx - before >= size && is_filled(in, size, step * ranks + from));
    watched = out + size / 2;
    heard = false;
    free(in);
    free(out);
}

int main(int argc, char **argv) {
    int rank = 0;
    int ranks = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    REQUIRE(ucm_set_event_handler(UCM_EVENT_VM_UNMAPPED | UCM_EVENT_FLAG_NO_INSTALL, 0, hear,
                                  NULL) == UCS_OK);
    const size_t sizes[] = {100, 20 * KIB, 300 * KIB, 6 * MIB, 40 * MIB};
    int step = 0;
    for (; step < 4 * (int)COUNT_OF(sizes); step++)
        pass_on(rank, ranks, sizes[step % COUNT_OF(sizes)], step);
    malloc_trim(0);
    REQUIRE(heard);
    MPI_Finalize();
    if (rank == 0)
        printf("%d ranks passed on %d messages each\n", ranks, step);
    return 0;
}
END
}

# MPICH's own shared memory is off, so that UCX's carries the messages. UCX logs what it chose.
run_mpich() { # as mpi_ring
    isolate
    write_ring
    mpicc.mpich -O1 -fno-builtin -D_GNU_SOURCE -I"${here:?}/../support" ring.c -o mpi_ring -rdynamic -lucm
    MPIR_CVAR_NOLOCAL=1 UCX_TLS=self,posix UCX_LOG_LEVEL=info UCX_LOG_FILE=ucx.%p.log \
        mpiexec.mpich -launcher fork -hosts 127.0.0.1 -iface lo -n 3 ./mpi_ring
    [ "$(grep -lF 'tag(posix/memory)' ucx.*.log | wc -l)" -eq 3 ]
}
