//! `cyclediff.toml`, and the flags that commands share with it.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::output;
use crate::compare::Filter;
use crate::compare::gate::{Acceptance, Percent};
use crate::{bench, inputs, native};

const FILE_NAME: &str = "cyclediff.toml";

/// Keys are named after their flags, which win over them.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    cpu: Words,
    ignore_placement: bool,
    pub threshold: Option<Percent>,
    pub fail_over: Option<Percent>,
    pub fail_on_placement: bool,
    pub library_loops: bool,
    file: Words,
    function: Words,
    exclude_file: Words,
    exclude_function: Words,
    pub build: Option<String>,
    pub program: Option<String>,
    pub accept: Vec<Acceptance>,
}

impl Config {
    /// The threshold for the clock. One of 0 in the file is meant for stated figures.
    pub fn timing_threshold(&self, flag: Option<Percent>) -> Result<f64> {
        let given = flag.or(self.threshold.filter(|threshold| threshold.0 > 0.0));
        let threshold = given.map_or(bench::Options::default().threshold, |given| given.0);
        ensure!(threshold > 0.0, "no timing can show two programs to be within 0%; raise --threshold");
        Ok(threshold)
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a string or a list of strings")]
enum Words {
    One(String),
    Many(Vec<String>),
}

impl Default for Words {
    fn default() -> Self {
        Words::Many(Vec::new())
    }
}

impl Words {
    /// The flag's values, or else these.
    fn unless<'a>(&'a self, flag: &'a [String]) -> &'a [String] {
        match self {
            _ if !flag.is_empty() => flag,
            Words::One(word) => std::slice::from_ref(word),
            Words::Many(words) => words,
        }
    }
}

#[derive(clap::Args)]
#[group(id = "config_file")]
pub struct ConfigFile {
    /// Read settings from FILE [default: cyclediff.toml, here or in a folder above]
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Read no cyclediff.toml
    #[arg(long, conflicts_with = "config")]
    no_config: bool,
}

#[derive(clap::Args)]
#[group(id = "settings")]
pub struct Settings {
    /// The CPU model: a name from `cyclediff cpu list`, `native` or a file. A comparison takes several
    #[arg(long, value_name = "NAME[,NAME…]", value_delimiter = ',')]
    cpu: Vec<String>,
    /// Keep only loops in this source file or folder; * stands for any text
    #[arg(long, value_name = "PATTERN", help_heading = "Filters")]
    file: Vec<String>,
    /// Keep only loops in this function; * stands for any text
    #[arg(long, value_name = "PATTERN", help_heading = "Filters")]
    function: Vec<String>,
    /// Leave out loops in this source file or folder
    #[arg(long, value_name = "PATTERN", help_heading = "Filters")]
    exclude_file: Vec<String>,
    /// Leave out loops in this function
    #[arg(long, value_name = "PATTERN", help_heading = "Filters")]
    exclude_function: Vec<String>,
    #[command(flatten)]
    source: ConfigFile,
}

#[derive(clap::Args)]
#[group(id = "reading")]
pub struct Reading {
    #[command(flatten)]
    settings: Settings,
    /// Cost each loop as if its address did not matter
    #[arg(long)]
    ignore_placement: bool,
    /// The extension of assembly files in folders, as a regular expression; also -ea=RE [default: asm|s.*]
    #[arg(short, long = "asm_extension", alias = "asm-extension", value_name = "RE")]
    asm_extension: Option<inputs::Extension>,
    /// Print the name of each file that is read
    #[arg(short, long)]
    verbose: bool,
}

impl ConfigFile {
    fn path(&self) -> Option<PathBuf> {
        let nearest = || {
            let here = std::env::current_dir().ok().filter(|_| !self.no_config)?;
            here.ancestors().map(|folder| folder.join(FILE_NAME)).find(|path| path.is_file())
        };
        self.config.clone().or_else(nearest)
    }

    pub fn read(&self) -> Result<Config> {
        let Some(path) = self.path() else { return Ok(Config::default()) };
        toml::from_str(&crate::text::read(&path)?).with_context(|| format!("cannot use {}", path.display()))
    }

    /// The model that a command of one model is to use, if any is named.
    pub fn cpu(&self, flag: &Option<String>) -> Result<Option<String>> {
        let config = self.read()?;
        let first = config.cpu.unless(flag.as_slice()).first().and_then(|names| names.split(',').next());
        Ok(first.map(|name| name.trim().into()))
    }
}

impl Settings {
    pub fn config(&self) -> Result<Config> {
        self.source.read()
    }

    pub fn names_several_cpus(&self) -> bool {
        self.cpu.len() > 1
    }

    /// The models that were asked for, which may be none.
    pub fn cpus(&self, config: &Config) -> Vec<String> {
        let names = config.cpu.unless(&self.cpu).iter().flat_map(|names| names.split(','));
        names.map(|name| name.trim().to_string()).collect()
    }

    pub fn filter(&self, config: &Config) -> Result<Filter> {
        Filter::new(
            [config.file.unless(&self.file), config.exclude_file.unless(&self.exclude_file)],
            [config.function.unless(&self.function), config.exclude_function.unless(&self.exclude_function)],
        )
    }
}

impl Reading {
    pub fn config(&self) -> Result<Config> {
        self.settings
            .source
            .path()
            .filter(|_| self.verbose)
            .inspect(|path| announce(&path.display().to_string()));
        self.settings.config()
    }

    pub fn cpus(&self, config: &Config) -> Vec<String> {
        self.settings.cpus(config)
    }

    pub fn filter(&self, config: &Config) -> Result<Filter> {
        self.settings.filter(config)
    }

    pub fn ignores_placement(&self, config: &Config) -> bool {
        self.ignore_placement || config.ignore_placement
    }

    /// How to read a build, for the first of the models.
    pub fn options(&self, config: &Config, bodies: bool) -> inputs::Options {
        let extension = self.asm_extension.clone().unwrap_or_default();
        if extension.matches_everything() {
            output::warn(
                "the pattern of --asm_extension matches any file extension; for `s` and then anything, write `s.*`",
            );
        }
        let cpu = self.cpus(config).into_iter().next();
        let ignore_placement = self.ignores_placement(config);
        let announce = self.verbose.then_some(announce as fn(&str));
        inputs::Options {
            native: native::Options { cpu, bodies, ignore_placement, ..Default::default() },
            extension,
            announce,
        }
    }

    pub fn names_several_cpus(&self) -> bool {
        self.settings.names_several_cpus()
    }
}

fn announce(path: &str) {
    output::tell("reading", path);
}
