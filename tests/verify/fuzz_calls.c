/* libFuzzer chooses the calls, and when the OS fails. Each input ends with the heap empty. */
#include "model_os.h"
#include "workload.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    if (model.page_size == 0)
        model_start(1);
    struct choices choices = {.bytes = bytes, .left = size};
    model.purged = (enum model_purged)choose(&choices, PURGE_VARIES);
    model.failure.call = (enum model_call)choose(&choices, CALL_KINDS);
    model.failure.nth = model.calls[model.failure.call] + 1 + choose(&choices, 32);
    model.failure.lasting = choose(&choices, 2) == 1;
    while (choices.left != 0)
        workload_act(&mixed_workload, &choices);
    workload_verify();
    workload_finish(true);
    return 0;
}
