//! The bounds against slow and obvious methods, and the overlays against the decoder.

use std::collections::BTreeSet;

use iced_x86::code_asm::*;
use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::host::Identity;
use super::*;
use crate::isa::x86::SYSTEM_V;
use crate::isa::x86::{X86, samples};
use crate::isa::{Architecture, Isa};

/// Three operations on overlapping ports, with different latencies.
const TOY: &str = r#"
    format = 1
    core = { issue_width = 100, fetch_line_bytes = 64, fetch_width = 100 }
    cost = [
        { latency = 1, slots = 1, ports = { "a b c" = 1 }, forms = ["andn r64,r64,r64"] },
        { latency = 3, slots = 1, ports = { "a" = 1, "c d" = 1 }, forms = ["pdep r64,r64,r64"] },
        { latency = 5, slots = 1, ports = { "b d" = 2 }, forms = ["pext r64,r64,r64"] },
    ]"#;
const LATENCIES: [f64; 3] = [1.0, 3.0, 5.0];
const WORK: [&[(u32, f64)]; 3] = [&[(0b0111, 1.0)], &[(0b0001, 1.0), (0b1100, 1.0)], &[(0b1010, 2.0)]];

fn toy_instruction([operation, to, first, second]: [usize; 4]) -> Instruction {
    let [to, first, second] =
        [to, first, second].map(|number| [rax, rcx, rdx, rbx, rsi, rdi, r8, r9][number]);
    let mut a = CodeAssembler::new(64).unwrap();
    match operation {
        0 => a.andn(to, first, second),
        1 => a.pdep(to, first, second),
        _ => a.pext(to, first, second),
    }
    .unwrap();
    X86.decode(&a.assemble(0).unwrap(), 0).unwrap()
}

#[test]
fn bounds_match_playing_the_trips_and_trying_every_set_of_ports() {
    let model = Model::from_layers("toy", Architecture::X86_64, &[TOY]).unwrap();
    let mut random = StdRng::seed_from_u64(1);
    for _ in 0..300 {
        let length = random.random_range(1..12);
        let program: Vec<_> =
            (0..length).map(|_| [3, 8, 8, 8].map(|end| random.random_range(0..end))).collect();
        let code: Vec<_> = program.iter().copied().map(toy_instruction).collect();
        let cost = model.cost(&Trip {
            instructions: &Vec::from_iter(&code),
            forwards: &[],
            abi: &SYSTEM_V,
            placed: false,
        });
        let bound =
            |kind| cost.bounds.iter().find(|bound| bound.kind == kind).map_or(0.0, |bound| bound.cycles);

        // Every period up to the number of registers divides this.
        const TRIPS: usize = 840;
        let mut ready = [0.0f64; 8];
        let [early, late] = [(); 2].map(|()| {
            for &[operation, to, first, second] in program.iter().cycle().take(TRIPS * length) {
                ready[to] = ready[first].max(ready[second]) + LATENCIES[operation];
            }
            ready.into_iter().fold(0.0, f64::max)
        });
        assert!((bound(BoundKind::Dependency) - (late - early) / TRIPS as f64).abs() < 1e-4, "{program:?}");

        let work = || program.iter().flat_map(|each| WORK[each[0]]);
        let confined = |set: u32| work().filter(|work| work.0 & !set == 0).map(|work| work.1).sum::<f64>();
        let busiest = (1..16).map(|set| confined(set) / f64::from(set.count_ones())).fold(0.0, f64::max);
        assert!((bound(BoundKind::Resource) - busiest).abs() < 1e-4, "{program:?}");
    }
}

#[test]
fn overlays_name_real_forms_and_extensions() {
    let samples = samples::all();
    let extensions: BTreeSet<&str> =
        samples.values().flat_map(|sample| sample.instruction.extensions).copied().collect();
    for cpu in BUILT_IN.iter().filter(|cpu| cpu.architecture == Architecture::X86_64) {
        for layer in cpu.layers[1..].iter().map(|text| file::parse(text).unwrap()) {
            for form in layer.cost.iter().flat_map(|group| &group.get_ref().forms) {
                let is_access = form.starts_with("load") || form.starts_with("store");
                assert!(is_access || samples.contains_key(form.as_str()), "{}: {form}", cpu.name);
            }
            // Only the kernel has a use for `xsaves`, and tile registers have no samples.
            for name in
                layer.extensions.iter().flatten().filter(|name| *name != "xsaves" && !name.starts_with("amx"))
            {
                assert!(extensions.contains(name.as_str()), "{}: {name}", cpu.name);
            }
        }
    }
}

#[test]
fn an_unknown_host_gets_the_nearest_model_and_a_note() {
    let hosts = [
        ("AuthenticAMD", 0x19, 0x11, "znver4", false),
        ("AuthenticAMD", 0x19, 0x21, "znver3", false),
        ("GenuineIntel", 6, 0x6a, "icelake-server", false),
        ("AuthenticAMD", 0x1b, 0x44, "znver5", true),
        ("GenuineIntel", 6, 0x4f, "haswell", true),
        ("GenuineIntel", 6, 0xad, "sapphirerapids", true),
    ];
    for (vendor, family, model, name, noted) in hosts {
        let nearest = Identity { vendor: vendor.into(), family, model, has_avx512: true }.nearest().unwrap();
        assert_eq!((nearest.model.name, nearest.note.is_some()), (name, noted));
    }
}
