//! How translated code calls on the tracer: by a `getpid` with a marked argument, at which a seccomp filter stops.
//!
//! Every signal would disturb the program's own. `int3` resets the handler of a blocked SIGTRAP, SIGSTOP
//! discards a waiting SIGCONT, and any other can be blocked.

use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_LD, BPF_RET, BPF_W, sock_filter};

/// The first argument of that `getpid`. No pointer or length has this value.
pub const TRAP_MARK: u64 = 0xc7c1_ed1f_f0ca_11ed;

/// Installs the filter in this process and all its descendants. It only makes system calls.
pub(super) fn install() -> bool {
    let rule = |code: u32, k, jf| sock_filter { code: code as u16, jt: 0, jf, k };
    let load = |offset| rule(BPF_LD | BPF_W | BPF_ABS, offset, 0);
    let skip_unless = |value, rules| rule(BPF_JMP | BPF_JEQ, value, rules);
    // The offsets are those of `seccomp_data`: the call's number, and the halves of its first argument.
    let mut rules = [
        load(0),
        skip_unless(libc::SYS_getpid as u32, 5),
        load(16),
        skip_unless(TRAP_MARK as u32, 3),
        load(20),
        skip_unless((TRAP_MARK >> 32) as u32, 1),
        rule(BPF_RET, libc::SECCOMP_RET_TRACE, 0),
        rule(BPF_RET, libc::SECCOMP_RET_ALLOW, 0),
    ];
    let program = libc::sock_fprog { len: rules.len() as u16, filter: rules.as_mut_ptr() };
    // Without the flag, older kernels would turn speculation off in the program.
    let (mode, flags) = (libc::SECCOMP_SET_MODE_FILTER, libc::SECCOMP_FILTER_FLAG_SPEC_ALLOW);
    // SAFETY: `program` and its rules are live locals.
    let set = || unsafe { libc::syscall(libc::SYS_seccomp, mode, flags, &raw const program) == 0 };
    set() || nix::sys::prctl::set_no_new_privs().is_ok() && set()
}
