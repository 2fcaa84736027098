//! `--fail-over`: the exit code, and the message that goes with it.

use std::process::ExitCode;

use anyhow::{Result, bail};

use super::config::Config;
use super::output;
use crate::compare::gate::{Acceptance, Failure, Gate, Percent};
use crate::compare::{Comparison, Row};
use crate::report::compare::{caveats, place};
use crate::report::format::{counted, eii, percent, shortened};

const MOST_NAMED: usize = 10;

#[derive(clap::Args)]
#[group(id = "gate")]
pub struct Args {
    /// Exit 1 if a loop, or with counts the whole run, got slower by more than this
    #[arg(long, value_name = "PERCENT", help_heading = "Gate")]
    fail_over: Option<Percent>,
    /// Let a loop that only lies at a worse address trip the gate too
    #[arg(long, help_heading = "Gate")]
    fail_on_placement: bool,
}

impl Args {
    pub fn gate(&self, config: &Config) -> Result<Option<Gate>> {
        let limit = self.fail_over.or(config.fail_over);
        anyhow::ensure!(limit.is_some() || !self.fail_on_placement, "--fail-on-placement needs --fail-over");
        Ok(limit.map(|limit| Gate {
            limit,
            counts_placement: self.fail_on_placement || config.fail_on_placement,
        }))
    }
}

/// Marks accepted regressions, and warns of entries that no longer apply.
pub fn accept(entries: &[Acceptance], comparisons: &mut [Comparison]) -> Result<()> {
    for entry in entries {
        let mut is_used = false;
        for comparison in comparisons.iter_mut() {
            is_used |= entry.apply(comparison)?;
        }
        if !is_used {
            let names: Vec<&str> = entry.function.iter().chain(&entry.file).map(String::as_str).collect();
            output::warn(&format!("the [[accept]] entry for {} names no degraded loop", names.join(" in ")));
        }
    }
    Ok(())
}

pub fn enforce(gate: &Gate, comparisons: &[Comparison]) -> Result<ExitCode> {
    let first = &comparisons[0];
    if !first.is_complete() {
        bail!("the comparison is incomplete, so the gate cannot judge it; mend what the warnings name");
    }
    if let Some(reason) = first.run.as_ref().and_then(|run| run.why_unjudged()) {
        bail!("{reason}");
    }
    let mut code = ExitCode::SUCCESS;
    for comparison in comparisons {
        if comparison.run.is_none() {
            warn_of_unjudged(gate, comparison);
        }
        let Some(failure) = gate.check(comparison) else { continue };
        let limit = percent(gate.limit.0);
        let cpu = comparison.new.cpu.as_ref().map(|cpu| format!(" on {cpu}")).unwrap_or_default();
        let message = match failure {
            Failure::Run(ratio) => format!(
                "the whole run is an estimated {} slower{cpu}, which is over {limit}",
                percent(ratio - 1.0)
            ),
            Failure::Loops(rows) => {
                let named: String = rows.iter().take(MOST_NAMED).map(|row| describe(row)).collect();
                let entry = as_toml(&Acceptance::of(rows[0], comparison)?);
                let count = counted(rows.len(), "loop");
                format!(
                    "{count} degraded by more than {limit}{cpu}:\n{named}To accept the first, add to cyclediff.toml:\n{entry}"
                )
            }
        };
        output::tell("failed", &message);
        code = ExitCode::FAILURE;
    }
    let mut blind =
        comparisons.iter().filter(|each| each.run.is_none()).filter_map(|each| gate.why_blind(each));
    match blind.next() {
        Some(reason) if code == ExitCode::SUCCESS => bail!("{reason}"),
        _ => Ok(code),
    }
}

fn warn_of_unjudged(gate: &Gate, comparison: &Comparison) {
    let rows = gate.unjudged(comparison);
    if !rows.is_empty() {
        let describe = |row: &&Row| {
            format!("\n  {} in {}: {}", place(row), row.subject().function, shortened(&row.reason(), 160))
        };
        let named: String = rows.iter().take(MOST_NAMED).map(describe).collect();
        output::warn(&format!(
            "the gate could not judge {} that changed:{named}",
            counted(rows.len(), "loop")
        ));
    }
    caveats(comparison).iter().for_each(|caveat| output::warn(caveat));
}

fn describe(row: &Row) -> String {
    let [old, new] = [&row.old, &row.new].map(|side| eii(side.as_deref()));
    format!("  {} in {}: {old} to {new}\n", place(row), row.subject().function)
}

fn as_toml(entry: &Acceptance) -> String {
    let text = |value: Option<String>| value.map(toml::Value::String);
    let keys = [
        ("file", text(entry.file.clone())),
        ("function", text(entry.function.clone())),
        ("nth", entry.nth.map(|nth| toml::Value::Integer(nth.get() as i64))),
        ("up_to", text(entry.up_to.map(|limit| percent(limit.0)))),
        ("reason", text(Some("…".into()))),
    ];
    let lines = keys.into_iter().filter_map(|(key, value)| Some(format!("\n  {key} = {}", value?)));
    format!("  [[accept]]{}", lines.collect::<String>())
}
