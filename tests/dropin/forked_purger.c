/* A thread makes its first call in the middle of a fork, and is lost in the child. The program is
 * static, so its purger stays for as long as it takes any thread for alive. */
#include "child_process.h"

#include <pthread.h>
#include <semaphore.h>
#include <shale.h>

static sem_t forking;
static sem_t allocated;

static void *allocate_during_the_fork(void *unused) {
    REQUIRE(sem_wait(&forking) == 0);
    REQUIRE(shale_owns(malloc(100)));
    REQUIRE(sem_post(&allocated) == 0);
    pause();
    return unused;
}

static void let_it_allocate(void) {
    REQUIRE(sem_post(&forking) == 0 && sem_wait(&allocated) == 0);
}

/* The first handler to be registered is the last to run before the fork. */
static void register_before_shale(void) {
    pthread_atfork(let_it_allocate, NULL, NULL);
}

__attribute__((used, section(".preinit_array"))) static void (*const at_start)(void) =
    register_before_shale;

int main(void) {
    pthread_t thread;
    REQUIRE(sem_init(&forking, 0, 0) == 0 && sem_init(&allocated, 0, 0) == 0);
    REQUIRE(shale_configure("SHALE_BACKGROUND_PURGE", "1") == 0);
    REQUIRE(pthread_create(&thread, NULL, allocate_during_the_fork, NULL) == 0);
    const pid_t child = fork_plainly();
    if (child == 0) {
        REQUIRE(thread_count() == 2);
        pthread_exit(NULL);
    }
    int status = -1;
    for (int waits = 0; waits < 400 && waitpid(child, &status, WNOHANG) == 0; waits++)
        sleep_milliseconds(50);
    if (status == -1)
        kill(child, SIGKILL); /* The purger takes no other signal. */
    REQUIRE(status == 0);
    return 0;
}
