//! Calibrates an invented CPU, whose clock is a model that calibration is not shown.

use super::kernel::Kernel;
use super::*;
use crate::cpu::Trip;
use crate::isa::Architecture;
use crate::isa::x86::SYSTEM_V;

/// Skylake, but wider, with a slower multiplier, a second shuffle port and no erratum.
const INVENTED: &str = r#"
    format = 1
    fuses_with_branch = ["cmp", "test"]
    waits_for_destination = ["lzcnt"]
    core = { issue_width = 6, load_latency = 3, erratum_decode_bytes = 0, fetch_width = 12, narrow_store_cycles = 2 }
    cost = [
        { latency = 5, slots = 2, ports = { "0" = 1, "1" = 2 }, forms = ["pdep r64,r64,r64"] },
        { latency = 2, slots = 1, ports = { "1 5" = 1 }, forms = ["vpshufb xmm,xmm,xmm", "vshufps xmm,xmm,xmm,imm"] },
        { latency = 9, slots = 1, ports = { "0" = 1, "fp-divider" = 7 }, forms = ["vdivps xmm,xmm,xmm"] },
    ]"#;
const CHANGED: [&str; 3] = ["pdep r64,r64,r64", "vshufps xmm,xmm,xmm,imm", "vdivps xmm,xmm,xmm"];

struct Invented(Model);

impl Clock for Invented {
    fn cycles(&mut self, kernels: &[Kernel]) -> Result<Vec<f64>> {
        let time = |kernel: &Kernel| {
            let (body, offset, units) = kernel.body();
            let code = subject::decode(&body, offset as u64);
            self.0
                .cost(&Trip {
                    instructions: &Vec::from_iter(&code),
                    forwards: &[],
                    abi: &SYSTEM_V,
                    placed: true,
                })
                .cycles
                / units
        };
        Ok(kernels.iter().map(time).collect())
    }
}

fn skylake() -> Model {
    Model::select(Some("skylake"), Architecture::X86_64).unwrap()
}

const EXTENSIONS: &[(&str, bool)] =
    &[("avx", true), ("bmi1", true), ("bmi2", true), ("lzcnt", true), ("popcnt", true), ("avx2", false)];

#[test]
fn what_differs_from_the_base_is_found_and_the_rest_stands() {
    let (base, truth) = (skylake(), skylake().with_layer(INVENTED).unwrap());
    let mut subjects = subjects(EXTENSIONS, &base);
    let wanted =
        CHANGED.iter().chain(samples::BARE_ACCESSES).chain(probes::PROBES.iter().map(|probe| &probe.0));
    let wanted: Vec<_> = wanted.chain(&["pext r64,r64,r64"]).collect();
    subjects.retain(|form, _| wanted.contains(&form));
    let mut clock = Invented(truth.clone());
    let (mut draft, findings, _) =
        measure(&mut clock, &base, EXTENSIONS, &subjects, &ProgressBar::hidden()).unwrap();
    assert!(!findings.corrections.contains_key("pext r64,r64,r64"));
    draft.forms = findings.corrections;
    let found = base.with_layer(&draft.to_string()).unwrap();
    for form in CHANGED {
        assert_eq!(found.form(form), truth.form(form), "{form}");
    }
    use Parameter::*;
    for parameter in [
        IssueWidth,
        LoadLatency,
        ErratumDecodeBytes,
        FetchLineBytes,
        PortImbalance,
        ChainConflicts,
        IssueLoss,
        NarrowStoreCycles,
    ] {
        assert_eq!(found.core(parameter), truth.core(parameter), "{parameter:?}");
    }
    let list = |name| draft.lists[name].join(" ");
    assert_eq!([list("fuses_with_branch"), list("waits_for_destination")], ["cmp test", "lzcnt"]);
    assert!(found.has(&["avx"]) && !found.has(&["avx2"]));
}

#[test]
fn a_loss_at_issue_contention_and_conflicts_are_told_apart() {
    use Parameter::*;
    for (loss, expected) in [("issue_loss = 0.3", [0.3, 0.0, 0.0]), ("contention = 0.2", [0.0, 0.2, 0.0])] {
        let layer = format!("format = 1\ncore = {{ {loss}, port_imbalance = 0, chain_conflicts = 0 }}");
        let timings = conflicts::Timings::take(&mut Invented(skylake().with_layer(&layer).unwrap())).unwrap();
        let mut draft = Draft::default();
        assert_eq!(timings.fit(&skylake(), &mut draft).unwrap(), 0.0);
        assert_eq!([IssueLoss, Contention, ChainConflicts].map(|key| draft.core[&key]), expected);
    }
}

#[test]
fn an_instruction_that_the_host_lacks_is_skipped() {
    let subjects = subjects(EXTENSIONS, &skylake());
    assert!(subjects.contains_key("vpaddd xmm,xmm,xmm"));
    assert!(!subjects.contains_key("vpaddd ymm,ymm,ymm") && !subjects.contains_key("aesenc xmm,xmm"));
}

/// Is slower by half in all but three of its calls.
struct Disturbed(u32);

impl Clock for Disturbed {
    fn cycles(&mut self, kernels: &[Kernel]) -> Result<Vec<f64>> {
        self.0 += 1;
        Ok(vec![if (8..11).contains(&self.0) { 1.0 } else { 1.5 }; kernels.len()])
    }
}

#[test]
fn a_neighbour_that_pauses_now_and_then_is_outlasted() {
    let cycles = Repeated::run(&mut Disturbed(0), |clock| clock.cycles(&[kernel::full_core()])).unwrap();
    assert_eq!(cycles, [1.0]);
}
