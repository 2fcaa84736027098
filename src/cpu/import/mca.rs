//! Runs `llvm-mca --instruction-tables=full`, whose text alone shows groups of ports.

use std::collections::{BTreeMap, BTreeSet};
use std::process::Command;

use crate::cpu::file::FormCost;

pub const PROGRAM: &str = "llvm-mca-22";

/// Each of LLVM's resources, with the ports in it.
type Resources<'a> = BTreeMap<&'a str, BTreeSet<String>>;

/// The whole cost of each instruction that LLVM can read and has figures for.
pub fn costs(cpu: &str, arguments: &[&str], instructions: &[&str]) -> Vec<Option<FormCost>> {
    let source = tempfile::NamedTempFile::new().unwrap();
    let region = |(number, text)| format!("# LLVM-MCA-BEGIN {number}\n{text}\n# LLVM-MCA-END\n");
    std::fs::write(&source, instructions.iter().enumerate().map(region).collect::<String>()).unwrap();
    let output = Command::new(PROGRAM)
        .args([
            "--instruction-tables=full",
            "--resource-pressure=false",
            "--skip-unsupported-instructions=any",
        ])
        .arg(format!("-mcpu={cpu}"))
        .args(arguments)
        .arg(source.path())
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let report = String::from_utf8(output.stdout).unwrap();
    let resources = resources(&report);
    let mut costs = vec![None; instructions.len()];
    for region in report.split("Code Region - ").skip(1) {
        let number: usize = region.lines().next().unwrap().parse().unwrap();
        let Some((_, table)) = region.split_once("Instructions:\n") else { continue };
        // A prefix or a setting may get a row of its own, before the instruction's.
        let rows: Vec<&str> = table.lines().take_while(|row| !row.is_empty()).collect();
        let is_whole = rows.len() >= instructions[number].lines().count();
        costs[number] = rows.last().filter(|_| is_whole).map(|row| cost(row, &resources));
    }
    costs
}

/// Reads lines such as `[8] - Zn4ALU03:2  Zn4ALU0, Zn4ALU3`.
fn resources(report: &str) -> Resources<'_> {
    let listed = report.split_once("Resources:\n").unwrap().1.lines().take_while(|line| !line.is_empty());
    let described: BTreeMap<&str, (usize, Vec<&str>)> = listed
        .map(|line| {
            let mut words = line.split([' ', ',']).filter(|word| !word.is_empty()).skip(2);
            let (name, units) = words.next().unwrap().split_once(':').unwrap();
            (name, (units.parse().unwrap(), words.collect()))
        })
        .collect();
    let first = *described.keys().next().unwrap();
    let shared = |length: &usize| described.keys().all(|name| name.starts_with(&first[..*length]));
    let prefix = (0..first.len()).rfind(shared).unwrap();
    let units = |name: &str| port_names(&name[prefix..], described[name].0);
    let ports = |name, members: &[&str]| match members {
        [] => units(name),
        _ => members.iter().flat_map(|member| units(member)).collect(),
    };
    described.iter().map(|(&name, (_, members))| (name, ports(name, members))).collect()
}

/// `Port05` is `5`, and `ALU0` is `alu0`. Two units of `Load` are `load0` and `load1`, and two of
/// `FP45` are `fp4` and `fp5`.
fn port_names(resource: &str, units: usize) -> BTreeSet<String> {
    let name = resource.to_lowercase().replace("fpdivider", "fp-divider").replace("fpst", "fp-store");
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    match &name[stem.len()..] {
        number if stem == "port" => [number.parse::<u32>().unwrap().to_string()].into(),
        _ if units == 1 => [name].into(),
        digits if digits.len() == units => digits.chars().map(|digit| format!("{stem}{digit}")).collect(),
        _ => (0..units).map(|unit| format!("{name}{unit}")).collect(),
    }
}

/// Reads a row such as `2  6  0.50  *  1  SKLPort23,SKLPortAny[2]  ADD64rm  addq (%rax), %rcx`.
fn cost(row: &str, resources: &Resources) -> FormCost {
    let words: Vec<&str> = row.split_whitespace().collect();
    let is_resource = |word: &&&str| resources.contains_key(word.split([',', '[']).next().unwrap());
    let list = words.iter().find(is_resource).copied().unwrap_or_default();
    let pattern = regex_for_uses();
    let mut uses: Vec<(&BTreeSet<String>, f64)> = (pattern.captures_iter(list))
        .map(|found| {
            let cycle =
                |group, default| found.get(group).map_or(default, |text| text.as_str().parse().unwrap());
            (&resources[&found[1]], cycle(3, 1.0) - cycle(2, 0.0))
        })
        .collect();
    // A group's cycles include those of every resource within it.
    uses.sort_by_key(|(ports, _)| ports.len());
    for at in 0..uses.len() {
        let within: f64 =
            uses[..at].iter().filter(|(ports, _)| ports.is_subset(uses[at].0)).map(|used| used.1).sum();
        uses[at].1 = (uses[at].1 - within).max(0.0);
    }
    let mut ports = BTreeMap::new();
    for (set, cycles) in uses.into_iter().filter(|used| used.1 > 0.0) {
        *ports.entry(Vec::from_iter(set.iter().cloned()).join(" ")).or_default() += cycles;
    }
    let figures: Vec<f64> = words.iter().filter_map(|word| word.parse().ok()).take(4).collect();
    let (slots, latency, bypass) = (figures[0], figures[1], figures.get(3).copied());
    FormCost { slots, latency, accumulator_latency: bypass.filter(|&bypass| bypass < latency), ports }
}

/// `Name`, `Name[release]` or `Name[acquire,release]`.
fn regex_for_uses() -> &'static regex::Regex {
    static PATTERN: std::sync::LazyLock<regex::Regex> =
        std::sync::LazyLock::new(|| regex::Regex::new(r"(\w+)(?:\[(?:(\d+),)?(\d+)\])?").unwrap());
    &PATTERN
}
