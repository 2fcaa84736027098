//! Which built-in model comes nearest to the CPU that runs this program.

use super::builtin::{self, BuiltIn};

pub struct Nearest {
    pub model: &'static BuiltIn,
    /// Present unless the model is of this very core.
    pub note: Option<String>,
}

/// An x86 CPU as CPUID names it.
#[derive(Clone, Debug)]
pub struct Identity {
    pub vendor: String,
    pub family: u32,
    pub model: u32,
    pub has_avx512: bool,
}

impl std::fmt::Display for Identity {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{} family {} model {}", self.vendor, self.family, self.model)
    }
}

/// Names the model that stands for the host, so that results are the same on any machine.
const OVERRIDE: &str = "CYCLEDIFF_HOST_CPU";

pub fn nearest() -> Option<Nearest> {
    if let Some(model) = std::env::var(OVERRIDE).ok().and_then(|name| builtin::named(&name)) {
        return Some(Nearest { model, note: None });
    }
    if cfg!(all(target_arch = "aarch64", target_os = "macos")) {
        return Some(Nearest { model: builtin::named("apple-m1")?, note: None });
    }
    if cfg!(target_arch = "aarch64") {
        let register = std::fs::read_to_string("/sys/devices/system/cpu/cpu0/regs/identification/midr_el1");
        return nearest_arm(u64::from_str_radix(register.ok()?.trim().strip_prefix("0x")?, 16).ok()?);
    }
    identity()?.nearest()
}

/// The model of an Arm core, by its Main ID Register.
fn nearest_arm(main_id: u64) -> Option<Nearest> {
    let name = match (main_id >> 24 & 0xff, main_id >> 4 & 0xfff) {
        (0x41, 0xd05) => "cortex-a55",
        (0x41, 0xd08) => "cortex-a72",
        (0x41, 0xd0c) => "neoverse-n1",
        (0x41, 0xd40) => "neoverse-v1",
        (0x41, 0xd4f) => "neoverse-v2",
        (0x61, _) => "apple-m1",
        _ => return None,
    };
    Some(Nearest { model: builtin::named(name)?, note: None })
}

#[cfg(target_arch = "x86_64")]
pub fn identity() -> Option<Identity> {
    use std::arch::x86_64::__cpuid;
    let (maker, signature) = (__cpuid(0), __cpuid(1).eax);
    let field = |shift: u32, bits: u32| signature >> shift & ((1 << bits) - 1);
    Some(Identity {
        vendor: String::from_utf8_lossy(
            [maker.ebx, maker.edx, maker.ecx].map(u32::to_le_bytes).as_flattened(),
        )
        .into(),
        family: field(8, 4) + field(20, 8),
        model: field(16, 4) << 4 | field(4, 4),
        has_avx512: is_x86_feature_detected!("avx512f"),
    })
}

#[cfg(not(target_arch = "x86_64"))]
pub fn identity() -> Option<Identity> {
    None
}

impl Identity {
    pub fn nearest(&self) -> Option<Nearest> {
        let exact = self.exact();
        let name = exact.unwrap_or_else(|| self.similar());
        let note = exact.is_none().then(|| {
            format!(
                "there is no model of this host's CPU ({self}), so the nearest, {name}, is used; \
                 `cyclediff cpu calibrate` measures one"
            )
        });
        Some(Nearest { model: builtin::named(name)?, note })
    }

    fn exact(&self) -> Option<&'static str> {
        Some(match (self.vendor.as_str(), self.family, self.model) {
            ("AuthenticAMD", 0x17, 0x30..) => "znver2",
            ("AuthenticAMD", 0x19, 0x10..=0x1f | 0x60..=0x7f | 0xa0..=0xaf) => "znver4",
            ("AuthenticAMD", 0x19, _) => "znver3",
            ("AuthenticAMD", 0x1a, ..=0x4f | 0x60..=0x7f) => "znver5",
            ("GenuineIntel", 6, 0x3c | 0x3f | 0x45 | 0x46) => "haswell",
            ("GenuineIntel", 6, 0x4e | 0x5e | 0x8e | 0x9e | 0xa5 | 0xa6) => "skylake",
            ("GenuineIntel", 6, 0x55) => "skylake-avx512",
            ("GenuineIntel", 6, 0x6a | 0x6c) => "icelake-server",
            ("GenuineIntel", 6, 0x97 | 0x9a | 0xb7 | 0xba | 0xbf) => "alderlake",
            ("GenuineIntel", 6, 0x8f | 0xcf) => "sapphirerapids",
            _ => return None,
        })
    }

    fn similar(&self) -> &'static str {
        match (self.vendor.as_str(), self.family, self.model) {
            ("AuthenticAMD" | "HygonGenuine", 0x1a.., _) => "znver5",
            ("AuthenticAMD" | "HygonGenuine", ..) => "znver2",
            ("GenuineIntel", 6, 0x66 | 0x7d | 0x7e | 0x8c | 0x8d | 0xa7) => "icelake-server",
            ("GenuineIntel", 6, ..=0x8f) => "haswell",
            _ if self.has_avx512 => "sapphirerapids",
            _ => "alderlake",
        }
    }
}
