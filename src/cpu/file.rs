//! The model file: TOML, the same for imported tables, overlays and users' calibrations.

use std::collections::BTreeMap;
use std::fmt::Write;

use anyhow::{Result, anyhow};
use serde::{Deserialize, Serialize};
use toml::Spanned;

const FORMAT: u32 = 1;
const LINE_WIDTH: usize = 110;

/// What a file adds to, or changes in, the model beneath it.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layer {
    #[serde(rename = "format")]
    _format: Format,
    pub name: Option<String>,
    /// The built-in model that a user's file starts from.
    pub base: Option<Spanned<String>>,
    pub extensions: Option<Vec<String>>,
    /// Mnemonics that share a slot with the conditional branch after them.
    pub fuses_with_branch: Option<Vec<String>>,
    /// Mnemonics that wait for their destination's old value, though they do not use it.
    pub waits_for_destination: Option<Vec<String>>,
    #[serde(default)]
    pub core: BTreeMap<Parameter, Spanned<Amount>>,
    #[serde(default)]
    pub amend: Vec<Spanned<Amendment>>,
    #[serde(default)]
    pub cost: Vec<Spanned<Group>>,
}

impl Layer {
    /// A form in another spelling would match no instruction, and so change nothing.
    pub fn check_spelling(&self, text: &str) -> Result<()> {
        let is_odd = |form: &&String| form.matches(' ').count() > 1 || form.contains(char::is_uppercase);
        self.cost.iter().try_for_each(|group| {
            let Some(form) = group.get_ref().forms.iter().find(is_odd) else { return Ok(()) };
            let message = format!(
                "`{form}` is not spelt as a form is: in lower case, with a blank only after the mnemonic"
            );
            Err(fault(text, group.span().start, &message))
        })
    }
}

/// The figures that describe a core as a whole. `docs/cpu-models.md` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Parameter {
    IssueWidth,
    IssuesWholeInstructions,
    VectorBytes,
    LoadLatency,
    VectorLoadLatency,
    ScaledIndexLatency,
    AddressUpdateLatency,
    IndexedOperandSlots,
    ReadModifyWriteSlots,
    FusedArithmeticPorts,
    PortImbalance,
    ChainConflicts,
    IssueLoss,
    Contention,
    SplitLoadBytes,
    StoreCommitCycles,
    StorePairBytes,
    NarrowStoreCycles,
    ForwardLatency,
    RenamedForwardLatency,
    VectorForwardLatency,
    FailedForwardLatency,
    FailedForwardCycles,
    TakenBranchCycles,
    FetchLineBytes,
    FetchLineCycles,
    FetchWidth,
    LoopBufferSlots,
    ErratumDecodeBytes,
    InOrder,
    EarlyInputLatency,
    BranchInputLatency,
    SumWriteDelay,
    LoadUseLead,
    StoreDataLead,
    StoreLatency,
    WritesOutOfOrder,
    TakenBranchStall,
    LoadStall,
    FlashLineBytes,
    FlashWaitStates,
    // From here on, only the simulation reads them.
    WindowSlots,
    MispredictionCycles,
    DirectionKiloentries,
    TargetKiloentries,
    TargetPathLength,
    #[serde(rename = "targets_a_branch")]
    TargetsABranch,
    CallCycles,
    IndirectJumpCycles,
    NearForwardLatency,
    RepCycles,
    RepBytes,
    CodeKilobytes,
    CodeMissCycles,
    L1Kilobytes,
    L1Ways,
    L2Kilobytes,
    L2Ways,
    L3Megabytes,
    L3Ways,
    L2Latency,
    L3Latency,
    MemoryLatency,
    L2LineCycles,
    L3LineCycles,
    MemoryLineCycles,
    SameSetCycles,
    MissBuffers,
    PrefetchStrideBytes,
    TlbEntries,
    TlbMissCycles,
}

impl Parameter {
    pub fn is_for_simulation(self) -> bool {
        self >= Parameter::WindowSlots
    }

    /// Whether the model divides by it.
    pub fn is_divisor(self) -> bool {
        matches!(self, Parameter::IssueWidth | Parameter::FetchLineBytes | Parameter::FetchWidth)
    }
}

/// Forms that cost the same.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    latency: Amount,
    accumulator_latency: Option<Amount>,
    slots: Amount,
    ports: BTreeMap<String, Amount>,
    pub forms: Vec<String>,
}

/// What a form costs beyond the one load and the one store that its memory operand may make.
#[derive(Clone, Debug, Default, PartialEq, PartialOrd)]
pub struct FormCost {
    /// Cycles from its inputs to its results.
    pub latency: f64,
    pub accumulator_latency: Option<f64>,
    pub slots: f64,
    /// Cycles of work, by the blank-separated ports of which any can do it.
    pub ports: BTreeMap<String, f64>,
}

impl FormCost {
    /// Takes away the work that `part` accounts for.
    pub fn remove_ports(&mut self, part: &FormCost) {
        self.ports.retain(|ports, cycles| {
            *cycles -= part.ports.get(ports).unwrap_or(&0.0);
            *cycles > 0.0
        });
    }
}

impl Group {
    pub fn cost(&self) -> FormCost {
        FormCost {
            latency: self.latency.0,
            accumulator_latency: self.accumulator_latency.map(|amount| amount.0),
            slots: self.slots.0,
            ports: self.ports.iter().map(|(ports, cycles)| (ports.clone(), cycles.0)).collect(),
        }
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "f64")]
pub struct Amount(pub f64);

impl TryFrom<f64> for Amount {
    type Error = String;
    fn try_from(number: f64) -> Result<Self, String> {
        let sane = (0.0..=10_000.0).contains(&number);
        sane.then_some(Amount(number)).ok_or(format!("{number} is not between 0 and 10000"))
    }
}

#[derive(Debug, Deserialize)]
#[serde(try_from = "u32")]
struct Format;

impl TryFrom<u32> for Format {
    type Error = String;
    fn try_from(format: u32) -> Result<Self, String> {
        (format == FORMAT)
            .then_some(Format)
            .ok_or(format!("this cyclediff reads format {FORMAT}, not {format}"))
    }
}

pub fn parse(text: &str) -> Result<Layer> {
    toml::from_str(text)
        .map_err(|error| fault(text, error.span().map_or(0, |span| span.start), error.message()))
}

/// An error at a byte of the text.
pub fn fault(text: &str, offset: usize, message: &str) -> anyhow::Error {
    let line = 1 + text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
    anyhow!("line {line}: {message}")
}

/// A model file in the making.
#[derive(Clone, Default)]
pub struct Draft {
    /// Says where the figures come from.
    pub comment: String,
    pub texts: Vec<(&'static str, String)>,
    pub lists: BTreeMap<&'static str, Vec<String>>,
    pub core: BTreeMap<Parameter, f64>,
    pub forms: BTreeMap<String, FormCost>,
}

impl std::fmt::Display for Draft {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.comment.lines().try_for_each(|line| writeln!(out, "# {line}"))?;
        writeln!(out, "format = {FORMAT}")?;
        self.texts.iter().try_for_each(|(key, text)| writeln!(out, "{key} = {}", quoted(text)))?;
        self.lists.iter().try_for_each(|(key, items)| write_list(out, key, items))?;
        write!(out, "\n[core]\n{}", toml::to_string(&self.core).map_err(|_| std::fmt::Error)?)?;
        let mut groups: Vec<(&FormCost, Vec<&String>)> = Vec::new();
        for (form, cost) in &self.forms {
            match groups.iter_mut().find(|(known, _)| *known == cost) {
                Some((_, forms)) => forms.push(form),
                None => groups.push((cost, vec![form])),
            }
        }
        for (cost, forms) in groups {
            writeln!(out, "\n[[cost]]\nlatency = {}", cost.latency)?;
            if let Some(latency) = cost.accumulator_latency {
                writeln!(out, "accumulator_latency = {latency}")?;
            }
            let ports = cost.ports.iter().map(|(ports, cycles)| format!(" {} = {cycles}", quoted(ports)));
            writeln!(out, "slots = {}\nports = {{{} }}", cost.slots, ports.collect::<Vec<_>>().join(","))?;
            write_list(out, "forms", &forms)?;
        }
        Ok(())
    }
}

fn quoted(text: &str) -> String {
    toml::Value::from(text).to_string()
}

fn write_list(out: &mut impl Write, key: &str, items: &[impl AsRef<str>]) -> std::fmt::Result {
    write!(out, "{key} = [")?;
    let mut column = LINE_WIDTH;
    for item in items.iter().map(|item| quoted(item.as_ref())) {
        if column + item.len() + 2 > LINE_WIDTH {
            write!(out, "\n ")?;
            column = 1;
        }
        write!(out, " {item},")?;
        column += item.len() + 2;
    }
    writeln!(out, "\n]")
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Amendment {
    /// A regular expression for the start of the forms.
    pub forms: String,
    /// From every input.
    pub latency: Option<Amount>,
    pub slots: Option<Amount>,
    pub ports: Option<BTreeMap<String, Amount>>,
    /// Sets of ports whose work goes to others.
    #[serde(default)]
    pub moved: BTreeMap<String, String>,
    /// Multiplies the work at all ports.
    pub work_factor: Option<Amount>,
}
