// Signals land all over the added code. Handlers see only original state, and no count is lost.
// build: gcc-12 -O2 $SOURCE
// entries: even 3000000
// entries: odd 3000000
// entries: leaf 6000000

#include "check.h"
#include <sys/time.h>

extern char first[], last[];
static volatile int is_running;
long storm(long trips);
// Keeps rcx == 1234, and the carry set across each call, jump and return.
__asm__("first: storm: mov $1234, %ecx; xor %eax, %eax; lea even(%rip), %rsi; lea odd(%rip), %rdx\n"
        "1: xchg %rsi, %rdx; stc; call *%rsi; adc $0, %rax; dec %rdi; jnz 1b; ret\n"
        ".type even, @function; even: call leaf; ret; .size even, . - even\n"
        ".type odd, @function; odd: lea leaf(%rip), %r8; jmp *%r8; .size odd, . - odd\n"
        ".type leaf, @function; leaf: jnc 2f; ret; 2: ud2; .size leaf, . - leaf; last:");

static void arm(void) { setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100}, 0); }

static void on_timer(int, siginfo_t *, void *context) {
    static int signals;
    extern char __executable_start[], etext[];
    char *at = (char *)registers(context)[REG_RIP];
    if (at > first && at < last) assert(registers(context)[REG_RCX] == 1234);
    if (is_running) assert(at > __executable_start && at < etext);
    if (++signals < 2000) arm();
}

int main(void) {
    handle(SIGALRM, on_timer, 0);
    arm();
    is_running = 1;
    long sum = storm(6000000);
    is_running = 0;
    assert(sum == 6000000);
}
