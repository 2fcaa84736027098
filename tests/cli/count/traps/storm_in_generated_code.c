// Signals land in the comparisons of code that may change, which borrow rax, rcx and the flags.
// build: gcc-12 -O2 $SOURCE
// entries: mark 1000000

#include "check.h"
#include <sys/time.h>

enum { STATUS = 0x8d5 };
extern char start[], first[], last[], end[];
static char *code;
MARKER(mark)
// From `first` to `last`, rax is 77, rcx is 1234 and the flags are all set.
__asm__("start: push %rbx; mov $77, %eax; mov $1234, %ecx; pushq $0x8d5; popfq\n"
        "first: mov %edx, (%rdi); mov %edx, 4(%rdi); mov %eax, (%rdi); jno 1f; mov %ecx, 4(%rdi); jmp 2f; 1: ud2\n"
        "2: mov %edx, 8(%rdi); jnc 1b; jnz 1b; mov %edx, 8(%rdi); jns 1b; jnp 1b\n"
        "last: add %ecx, %eax; pop %rbx; ret; end:");

static void arm(void) { setitimer(ITIMER_REAL, &(struct itimerval){.it_value.tv_usec = 100}, 0); }

static void on_timer(int, siginfo_t *, void *context) {
    static int signals;
    greg_t *now = registers(context);
    char *at = (char *)now[REG_RIP] - code + start;
    if (at >= first && at < last)
        assert(now[REG_RAX] == 77 && now[REG_RCX] == 1234 && (now[REG_EFL] & STATUS) == STATUS);
    if (++signals < 2000) arm();
}

int main(void) {
    code = mmap(0, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(code, start, end - start);
    handle(SIGALRM, on_timer, 0);
    arm();
    REPEAT(1000000) {
        int words[3];
        assert(((int (*)(int *))code)(words) == 1311 && words[0] == 77 && words[1] == 1234);
        mark();
    }
}
