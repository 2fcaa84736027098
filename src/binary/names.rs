//! Symbol names as people write them.

use std::fmt;
use std::sync::LazyLock;

use cpp_demangle::{DemangleOptions, ParseOptions, Symbol};
use regex::Regex;

/// The demangled name, without what changes from build to build: the suffixes of clones and of
/// link-time renaming, the symbol's version and Rust's hashes.
pub fn display_name(symbol: &str) -> String {
    if symbol.starts_with('?') {
        return demangle_microsoft(symbol).unwrap_or_else(|| symbol.into());
    }
    let symbol = without_suffixes(symbol);
    match rustc_demangle::try_demangle(symbol) {
        Ok(name) if symbol.starts_with('_') => format!("{name:#}"),
        _ => demangle_cpp(symbol).unwrap_or_else(|| symbol.into()),
    }
}

fn without_suffixes(symbol: &str) -> &str {
    static SUFFIXES: LazyLock<Regex> = LazyLock::new(|| {
        let numbered = "isra|constprop|part|cold|lto_priv|clone|specialized|llvm|__uniq|__part";
        let pattern = format!(r"(\.({numbered})(\.[0-9A-F]+)+|\.(cold|localalias|argelim|argprom))+$");
        Regex::new(&pattern).expect("the pattern is valid")
    });
    let unversioned = symbol.split('@').next().filter(|name| !name.is_empty()).unwrap_or(symbol);
    if !unversioned.contains('.') {
        return unversioned;
    }
    let name = SUFFIXES.find(unversioned).map_or(unversioned, |suffixes| &unversioned[..suffixes.start()]);
    // A number alone tells apart static functions that LTO has brought together.
    let name = match name.split_once('.') {
        Some((stem, number)) if number.bytes().all(|byte| byte.is_ascii_digit()) => stem,
        _ => name,
    };
    if name.is_empty() { symbol } else { name }
}

fn demangle_cpp(symbol: &str) -> Option<String> {
    /// Back references let a short symbol stand for a name of any length.
    struct Capped(String);
    impl fmt::Write for Capped {
        fn write_str(&mut self, text: &str) -> fmt::Result {
            self.0.push_str(text);
            if self.0.len() > 1 << 16 { Err(fmt::Error) } else { Ok(()) }
        }
    }
    // Without the prefix, a C function called `f` would be read as the type `float`.
    symbol.starts_with("_Z").then_some(())?;
    let parsed = Symbol::new_with_options(symbol, &ParseOptions::default()).ok()?;
    let mut name = Capped(String::new());
    parsed.structured_demangle(&mut name, &DemangleOptions::new().no_return_type()).ok()?;
    Some(name.0)
}

/// In the same form as for the other scheme.
fn demangle_microsoft(symbol: &str) -> Option<String> {
    use msvc_demangler::DemangleFlags as Flags;
    // The demangler recurses for each level of a type.
    const LONGEST: usize = 1024;
    let flags = Flags::NO_FUNCTION_RETURNS
        | Flags::NO_ACCESS_SPECIFIERS
        | Flags::NO_MEMBER_TYPE
        | Flags::NO_MS_KEYWORDS
        | Flags::NO_CLASS_TYPE
        | Flags::SPACE_AFTER_COMMA
        | Flags::HUG_TYPE;
    let name = msvc_demangler::demangle(Some(symbol).filter(|_| symbol.len() <= LONGEST)?, flags).ok()?;
    Some(name.trim().replace("(void)", "()").replace("`anonymous namespace'", "(anonymous namespace)"))
}

/// A display name's last component, without template arguments or parameters: `f` for
/// `ns::f<int>(char) const`. GCC records no more than this of an inlined static C++ function.
pub fn base_name(name: &str) -> &str {
    let mut depth = 0_usize;
    let mut base = 0..name.len();
    let mut position = 0;
    while let Some(&byte) = name.as_bytes().get(position) {
        let rest = &name.as_bytes()[position..];
        match byte {
            b'o' if rest.starts_with(b"operator") && position == base.start => {
                let sign = &rest[8..];
                let length = sign.iter().take_while(|byte| b"<>=!+-*/%&|^~[],".contains(byte)).count();
                position += 7 + if sign.starts_with(b"()") { 2 } else { length };
            }
            b'-' if rest.starts_with(b"->") => position += 1,
            b'<' | b'(' | b'[' | b'{' => {
                if depth == 0 && position > base.start {
                    base.end = base.end.min(position);
                }
                depth += 1;
            }
            b'>' | b')' | b']' | b'}' => depth = depth.saturating_sub(1),
            // In Rust, `::<` opens generic arguments.
            b':' if depth == 0 && rest.starts_with(b"::<") => base.end = base.end.min(position),
            b':' if depth == 0 && rest.starts_with(b"::") => base = position + 2..name.len(),
            _ => {}
        }
        position += 1;
    }
    name[base].trim_end()
}

/// Whether a display name is that of a well-known library routine that never returns.
pub fn never_returns(name: &str) -> bool {
    const C: &str = "abort exit _exit _Exit quick_exit thrd_exit pthread_exit err errx verr verrx longjmp \
        _longjmp siglongjmp __longjmp_chk __assert __assert_fail __assert_perror_fail __stack_chk_fail \
        __stack_chk_fail_local __chk_fail __fortify_fail __libc_fatal __libc_start_main _Unwind_Resume \
        __cxa_throw __cxa_rethrow __cxa_bad_cast __cxa_bad_typeid __cxa_pure_virtual __cxa_call_unexpected \
        __cxa_call_terminate __cxa_throw_bad_array_new_length __clang_call_terminate __assert_rtn \
        _CxxThrowException __std_terminate _invalid_parameter_noinfo_noreturn _invoke_watson \
        __report_rangecheckfailure __report_gsfailure ExitProcess ExitThread";
    const CPP_PREFIXES: &str = "std::__throw_ std::__1::__throw_ std::terminate( std::rethrow_exception( \
        std::__glibcxx_assert_fail( std::__1::__libcpp_verbose_abort( __asan_report_ std::_Xlength_error( \
        std::_Xout_of_range( std::_Xbad_ std::_Xinvalid_argument( std::_Throw_";
    static KNOWN: LazyLock<Regex> = LazyLock::new(|| {
        let either = |words: &str| words.split(' ').map(regex::escape).collect::<Vec<_>>().join("|");
        // Rust's library names its diverging functions alike from release to release.
        let rust = "core::panicking::.*|std::process::(exit|abort)|std::panicking::(begin_panic|rust_panic).*\
            |std::panic::resume_unwind\
            |(core|alloc|std)::[a-z_:]*::([a-z_]*_fail(ed)?|panic_[a-z_]*|handle_(alloc_)?error|capacity_overflow)";
        let pattern =
            format!("^({}|({}).*|{rust}|__ubsan_handle_.*_abort)$", either(C), either(CPP_PREFIXES));
        Regex::new(&pattern).expect("the pattern is valid")
    });
    KNOWN.is_match(name) && !name.ends_with("_noabort")
}
