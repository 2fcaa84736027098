// Each signal that can be blocked still waits after new code and a watched call.
// build: gcc-12 -O2 $SOURCE

#include "check.h"

static volatile int handled;
static void note(int signal) { handled = signal; }

int main(void) {
    for (int number = 1; number < 32; number++) {
        if (number == SIGKILL || number == SIGSTOP) continue;
        sigset_t one;
        sigemptyset(&one), sigaddset(&one, number);
        signal(number, note);
        sigprocmask(SIG_BLOCK, &one, 0);
        kill(getpid(), number);
        munmap(mmap(0, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 4096);
        sigprocmask(SIG_UNBLOCK, &one, 0);
        assert(handled == number);
    }
}
