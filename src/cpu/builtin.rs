//! The models that come with the program: LLVM's table, then overlays of corrections.

use anyhow::{Context, Result};

use crate::isa::Architecture::{self, AArch64, RiscV32, RiscV64, Thumb, X86_64};

pub struct BuiltIn {
    /// LLVM's name for the CPU.
    pub name: &'static str,
    pub architecture: Architecture,
    pub description: &'static str,
    /// Whether its estimates were compared with timings on such a CPU.
    pub checked: bool,
    /// Whether its first layer is LLVM's table for this very CPU.
    #[cfg_attr(not(test), expect(dead_code, reason = "only the importer asks"))]
    pub is_imported: bool,
    /// Model files, each laid over those before it.
    pub layers: &'static [&'static str],
}

macro_rules! layers {
    ($($file:expr),*) => { &[$(include_str!(concat!("../../data/cpus/", $file, ".toml"))),*] };
}

/// Overlays on LLVM's table for the CPU; or all the layers, after `without_table`.
macro_rules! model {
    ($name:literal, $architecture:expr, $description:literal, [$($overlay:literal),*]) => {
        BuiltIn {
            is_imported: true,
            layers: layers![concat!("llvm/", $name), $($overlay),*],
            ..model!($name, $architecture, $description, without_table [])
        }
    };
    ($name:literal, $architecture:expr, $description:literal, without_table [$($layer:literal),*]) => {
        BuiltIn {
            name: $name,
            architecture: $architecture,
            description: $description,
            checked: false,
            is_imported: false,
            layers: layers![$($layer),*],
        }
    };
}

pub const BUILT_IN: &[BuiltIn] = &[
    model!("znver2", X86_64, "AMD Zen 2", ["x86", "znver2"]),
    BuiltIn {
        checked: true,
        ..model!("znver3", X86_64, "AMD Zen 3", ["x86", "znver3", "znver3-calibrated", "znver3-timed"])
    },
    BuiltIn {
        checked: true,
        ..model!("znver4", X86_64, "AMD Zen 4", ["x86", "znver3", "znver4", "znver4-calibrated"])
    },
    model!("znver5", X86_64, "AMD Zen 5", without_table ["llvm/znver4", "x86", "znver3", "znver4", "znver4-calibrated", "znver5"]),
    model!("haswell", X86_64, "Intel Haswell", ["x86", "intel", "haswell"]),
    model!("skylake", X86_64, "Intel Skylake to Comet Lake", ["x86", "intel", "skylake"]),
    model!(
        "skylake-avx512",
        X86_64,
        "Intel Skylake-SP, Cascade Lake",
        ["x86", "intel", "skylake", "skylake-avx512"]
    ),
    model!("icelake-server", X86_64, "Intel Ice Lake-SP", ["x86", "intel", "icelake-server"]),
    model!("alderlake", X86_64, "Intel Alder Lake, Raptor Lake (P-core)", ["x86", "intel", "alderlake"]),
    model!(
        "sapphirerapids",
        X86_64,
        "Intel Sapphire Rapids",
        ["x86", "intel", "alderlake", "sapphirerapids"]
    ),
    model!("neoverse-v2", AArch64, "Arm Neoverse V2 (Graviton4, Grace)", ["arm", "neoverse-v2"]),
    model!("neoverse-v1", AArch64, "Arm Neoverse V1 (Graviton3)", ["arm", "neoverse-v1"]),
    model!("neoverse-n1", AArch64, "Arm Neoverse N1 (Graviton2, Altra)", ["arm", "neoverse-n1"]),
    model!("cortex-a72", AArch64, "Arm Cortex-A72", ["arm", "cortex-a72"]),
    model!("cortex-a55", AArch64, "Arm Cortex-A55 (in order)", ["arm", "cortex-a55"]),
    model!("apple-m1", AArch64, "Apple M1 (P-core)", without_table ["llvm/neoverse-v2", "arm", "apple-m1"]),
    model!("sifive-p670", RiscV64, "SiFive P670", ["riscv", "sifive-p670"]),
    model!("spacemit-x60", RiscV64, "SpacemiT X60 (in order)", ["riscv", "spacemit-x60"]),
    model!("sifive-e76", RiscV32, "SiFive E76 (in order)", ["riscv", "sifive-e76"]),
    // Each runs the code of those before it.
    model!("cortex-m0plus", Thumb, "Arm Cortex-M0+", without_table ["cortex-m", "cortex-m0plus"]),
    model!("cortex-m4", Thumb, "Arm Cortex-M4", ["cortex-m", "cortex-m4"]),
    model!("cortex-m7", Thumb, "Arm Cortex-M7", ["cortex-m", "cortex-m7"]),
    model!("cortex-m55", Thumb, "Arm Cortex-M55", ["cortex-m", "cortex-m55"]),
];

/// The model for each architecture's code on a host of another architecture.
const DEFAULTS: &[&str] = &["znver4", "neoverse-v2", "sifive-p670", "sifive-e76", "cortex-m55"];

pub fn named(name: &str) -> Option<&'static BuiltIn> {
    BUILT_IN.iter().find(|known| known.name == name)
}

/// Of the models that some files would get by themselves, the one that runs them all.
pub fn ablest<'a>(names: impl Iterator<Item = &'a str>) -> Option<&'a str> {
    names.max_by_key(|&name| BUILT_IN.iter().position(|known| known.name == name))
}

pub fn default_for(architecture: Architecture) -> Result<&'static BuiltIn> {
    let mut defaults = DEFAULTS.iter().filter_map(|name| named(name));
    let found = defaults.find(|known| known.architecture == architecture);
    found.with_context(|| format!("there is no CPU model for {}", architecture.isa().name()))
}

/// The message for a name that is neither a model's nor a file's.
pub fn unknown(name: &str) -> String {
    let names: Vec<_> = BUILT_IN.iter().map(|known| known.name).collect();
    format!("there is no CPU model or model file `{name}`; the built-in models are {}", names.join(", "))
}
