//! A CPU model: chosen by name, and built up from layers of model files.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use rustc_hash::{FxHashMap, FxHashSet};

use super::builtin::{self, BuiltIn};
use super::file::Amendment;
use super::file::{self, FormCost, Layer, Parameter};
use super::host;
use super::port_set::{PortSet, Ports};
use crate::isa::Architecture;

const WAIT_STATES: &str = ":wait-states=";
const MOST_WAIT_STATES: u8 = 31;
/// Fifty times the size of a calibration.
const LARGEST_FILE: u64 = 8 << 20;

#[derive(Clone, Debug)]
pub struct Model {
    name: String,
    note: Option<String>,
    pub(super) architecture: Architecture,
    core: BTreeMap<Parameter, f64>,
    /// `None` accepts every extension.
    extensions: Option<FxHashSet<String>>,
    pub(super) fuses_with_branch: Vec<String>,
    pub(super) waits_for_destination: Vec<String>,
    pub(super) ports: Ports,
    forms: FxHashMap<String, usize>,
    entries: Vec<Entry>,
}

/// A table entry, with its ports looked up.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub cost: FormCost,
    pub work: Vec<(PortSet, f64)>,
}

impl Model {
    /// `choice` is a built-in name, `native` or a model file. Without one, it is the host's model if
    /// the host runs this architecture.
    pub fn select(choice: Option<&str>, architecture: Architecture) -> Result<Model> {
        if let Some((name, count)) = choice.and_then(|choice| choice.split_once(WAIT_STATES)) {
            return Model::select(Some(name), architecture)?.with_wait_states(count);
        }
        let model = match (choice, host::nearest()) {
            (None, Some(host)) if host.model.architecture == architecture => Model::of_host(host)?,
            (None, _) => Model::built_in(builtin::default_for(architecture)?)?,
            (Some("native"), host) => Model::of_host(
                host.context("there is no model of this host's CPU; choose one from `cyclediff cpu list`")?,
            )?,
            (Some(name), _) => match builtin::named(name) {
                Some(known) => Model::built_in(known)?,
                None if Path::new(name).exists() => Model::read(Path::new(name))?,
                None => bail!(builtin::unknown(name)),
            },
        };
        ensure!(
            model.architecture.covers(architecture),
            "{} is a model for {}, but the code is for {}; choose another from `cyclediff cpu list`",
            model.name,
            model.architecture.isa().name(),
            architecture.isa().name()
        );
        Ok(model)
    }

    fn with_wait_states(mut self, count: &str) -> Result<Model> {
        let name = &self.name;
        let states = count.parse::<u8>().ok().filter(|&states| states <= MOST_WAIT_STATES);
        let states = states
            .with_context(|| format!("wait-states takes a number up to {MOST_WAIT_STATES}, not `{count}`"))?;
        ensure!(
            self.core(Parameter::FlashLineBytes) > 0.0,
            "{name} does not run from flash, so it has no wait states"
        );
        self.core.insert(Parameter::FlashWaitStates, states.into());
        Ok(Model { name: format!("{name}{WAIT_STATES}{states}"), ..self })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// What the reader should know about the choice of this model.
    pub fn note(&self) -> Option<&str> {
        self.note.as_deref()
    }

    /// Differs between models that could give some loop different cycles.
    pub fn digest(&self) -> u64 {
        let hash = |part: &dyn std::fmt::Debug| u64::from(crc32fast::hash(format!("{part:?}").as_bytes()));
        let costs: Vec<u64> = self.entries.iter().map(|entry| hash(&entry.cost)).collect();
        let forms = self.forms.iter().map(|(form, &entry)| hash(&(form, costs[entry])));
        let core = self
            .core
            .iter()
            .filter(|(key, value)| **value != 0.0 && !key.is_for_simulation())
            .map(|each| hash(&each));
        let lists = [&self.fuses_with_branch, &self.waits_for_destination].map(|list| hash(list));
        forms.chain(core).chain(lists).chain(self.extensions().map(|each| hash(&each))).sum()
    }

    /// The width of the CPU's widest vector registers.
    pub fn vector_bytes(&self) -> u16 {
        self.core(Parameter::VectorBytes) as u16
    }

    /// Whether it reorders instructions, as the core does on which the library routines were timed.
    pub fn is_large(&self) -> bool {
        self.core(Parameter::InOrder) == 0.0
    }

    /// A parameter that no layer sets is 0.
    pub fn core(&self, parameter: Parameter) -> f64 {
        self.core.get(&parameter).copied().unwrap_or(0.0)
    }

    pub fn form(&self, form: &str) -> Option<&FormCost> {
        self.entry(form).map(|entry| &entry.cost)
    }

    pub(super) fn entry(&self, form: &str) -> Option<&Entry> {
        self.forms.get(form).map(|&entry| &self.entries[entry])
    }

    pub fn extensions(&self) -> impl Iterator<Item = &str> {
        self.extensions.iter().flatten().map(String::as_str)
    }

    pub fn has(&self, extensions: &[&str]) -> bool {
        self.extensions.as_ref().is_none_or(|known| extensions.iter().all(|&each| known.contains(each)))
    }

    pub fn built_in(known: &BuiltIn) -> Result<Model> {
        let note = (!known.checked).then(|| {
            format!("the {} model has published figures, and was not checked against a clock", known.name)
        });
        Ok(Model { note, ..Model::from_layers(known.name, known.architecture, known.layers)? })
    }

    pub fn from_layers(name: &str, architecture: Architecture, layers: &[&str]) -> Result<Model> {
        let mut model = Model {
            name: name.into(),
            note: None,
            architecture,
            core: BTreeMap::new(),
            extensions: None,
            fuses_with_branch: Vec::new(),
            waits_for_destination: Vec::new(),
            ports: Ports::default(),
            forms: FxHashMap::default(),
            entries: Vec::new(),
        };
        for text in layers {
            model.apply(file::parse(text)?, text)?;
        }
        Ok(model)
    }

    /// This model with one more model file laid over it.
    pub fn with_layer(mut self, text: &str) -> Result<Model> {
        self.apply(file::parse(text)?, text)?;
        Ok(self)
    }

    fn of_host(host: host::Nearest) -> Result<Model> {
        let model = Model::built_in(host.model)?;
        Ok(Model { note: host.note.or(model.note), ..model })
    }

    fn read(path: &Path) -> Result<Model> {
        let read = || {
            let mut source = std::io::Read::take(std::fs::File::open(path)?, LARGEST_FILE + 1);
            let text = crate::text::string(&mut source)?;
            ensure!(source.limit() > 0, "it is larger than {} MB", LARGEST_FILE >> 20);
            let layer = file::parse(&text)?;
            let missing = || file::fault(&text, 0, "`base` must name a built-in model");
            let base = layer.base.as_ref().ok_or_else(missing)?;
            let unknown = || file::fault(&text, base.span().start, &builtin::unknown(base.get_ref()));
            layer.check_spelling(&text)?;
            let mut model = Model::built_in(builtin::named(base.get_ref()).ok_or_else(unknown)?)?;
            // A calibration, which lists its host's extensions, has met the clock.
            model.note = model.note.filter(|_| layer.extensions.is_none());
            model.name = layer.name.clone().unwrap_or_else(|| path.display().to_string());
            model.apply(layer, &text)?;
            Ok(model)
        };
        read().map_err(|error: anyhow::Error| {
            anyhow::anyhow!(
                "cannot read the CPU model {}: {error}\nMend it, or make a new one with `cyclediff cpu calibrate`.",
                path.display()
            )
        })
    }

    fn apply(&mut self, layer: Layer, text: &str) -> Result<()> {
        for (parameter, amount) in layer.core {
            if parameter.is_divisor() && amount.get_ref().0 < 1.0 {
                return Err(file::fault(text, amount.span().start, "this must be at least 1"));
            }
            self.core.insert(parameter, amount.get_ref().0);
        }
        if let Some(extensions) = layer.extensions {
            self.extensions = Some(extensions.into_iter().collect());
        }
        if let Some(mnemonics) = layer.fuses_with_branch {
            self.fuses_with_branch = mnemonics;
        }
        if let Some(mnemonics) = layer.waits_for_destination {
            self.waits_for_destination = mnemonics;
        }
        for amendment in &layer.amend {
            self.amend(amendment.get_ref())
                .map_err(|message| file::fault(text, amendment.span().start, &message))?;
        }
        for group in layer.cost {
            let entry = self.entry_for(group.get_ref().cost());
            let entry = entry.map_err(|message| file::fault(text, group.span().start, message))?;
            self.forms.extend(group.into_inner().forms.into_iter().map(|form| (form, self.entries.len())));
            self.entries.push(entry);
        }
        Ok(())
    }

    fn amend(&mut self, amendment: &Amendment) -> Result<(), String> {
        let pattern = amendment.pattern()?;
        let mut chosen: Vec<_> = self
            .forms
            .iter()
            .filter(|(form, _)| pattern.is_match(form))
            .map(|(form, &at)| (at, form.clone()))
            .collect();
        chosen.sort_unstable();
        for alike in chosen.chunk_by(|a, b| a.0 == b.0) {
            let entry = self.entry_for(amendment.apply(&self.entries[alike[0].0].cost))?;
            self.forms.extend(alike.iter().map(|(_, form)| (form.clone(), self.entries.len())));
            self.entries.push(entry);
        }
        if chosen.is_empty() { Err("`forms` matches no form".into()) } else { Ok(()) }
    }

    fn entry_for(&mut self, cost: FormCost) -> Result<Entry, &'static str> {
        let work = cost.ports.iter().map(|(names, &cycles)| self.ports.set(names).map(|set| (set, cycles)));
        Ok(Entry { work: work.collect::<Result<_, _>>()?, cost })
    }
}
