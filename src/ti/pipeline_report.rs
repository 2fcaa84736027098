//! One `SOFTWARE PIPELINE INFORMATION` comment. Versions indent it differently, so only words count.

use super::leading_number;
use crate::loops::{BodyLine, Bound, BoundKind, Loop, Status, Traits};

#[derive(Default)]
pub struct PipelineReport {
    /// Where the block starts in the listing.
    pub start: u64,
    pub found_in: Option<String>,
    pub inlined_from: Option<String>,
    pub line: Option<u32>,
    /// From `Loop at line N` in the compiler's advice.
    pub advised_line: Option<u32>,
    pub ii: Option<u32>,
    pub unroll: Option<u32>,
    pub max_trips: Option<u32>,
    /// The sides of a merge conflict may disagree on what the loop is or costs.
    pub disputed: bool,
    dependency_bound: Option<u32>,
    resource_bound: Option<u32>,
    /// The rows of the resource table that set the bound.
    full_resources: Vec<String>,
    traits: Traits,
    text: Vec<String>,
}

impl PipelineReport {
    pub fn new(start: u64, disputed: bool) -> PipelineReport {
        PipelineReport { start, disputed, ..PipelineReport::default() }
    }

    /// Takes a line of the block, without its `;*`.
    pub fn line(&mut self, line: &str, keep_text: bool) {
        if keep_text && !line.is_empty() {
            self.text.push(line.into());
        }
        let line = line.trim_start();
        if let Some(attempt) = line.strip_prefix("ii =") {
            self.attempt(attempt);
        } else if let Some(advice) = line.strip_prefix("(Performance)") {
            self.advise(advice.trim_start());
        } else if line.starts_with("For further improvement") {
            self.advise(line);
        } else if let Some((name, value)) = line.split_once(':') {
            self.field(name.trim_end(), value.trim_start());
        } else if let Some(resource) = full_resource(line) {
            self.full_resources.push(resource.into());
        }
    }

    /// Takes a line that only one side of a merge conflict has.
    pub fn disputed_line(&mut self, line: &str) {
        const ESSENTIAL: [&str; 6] =
            ["ii =", "Disqualified", "Loop Unroll", "Loop source line", "Loop found in", "Loop inlined"];
        self.disputed |= ESSENTIAL.iter().any(|start| line.trim_start().starts_with(start));
    }

    fn attempt(&mut self, text: &str) {
        let Some(ii) = leading_number(text).filter(|ii| *ii > 0) else { return };
        let outcome = text.trim_start().trim_start_matches(|c: char| c.is_ascii_digit()).trim_start();
        if outcome.starts_with("Schedule found") {
            self.ii = Some(ii);
            return;
        }
        // A schedule that was found can still be given up, and the search then goes on.
        self.ii = None;
        let reason = outcome.split(':').next().unwrap_or(outcome);
        let tried = &mut self.traits.failed_schedules;
        if !tried.iter().rev().take_while(|(at, _)| *at == ii).any(|(_, given)| given == reason) {
            tried.push((ii, reason.into()));
        }
    }

    fn advise(&mut self, advice: &str) {
        self.advised_line =
            self.advised_line.or(advice.strip_prefix("Loop at line").and_then(leading_number));
        push_new(&mut self.traits.advice, advice);
    }

    fn field(&mut self, name: &str, value: &str) {
        match name {
            "Loop found in file" => self.found_in = Some(value.into()),
            "Loop inlined from" => self.inlined_from = Some(value.into()),
            "Loop source line" => self.line = leading_number(value),
            "Loop label" => self.traits.label = Some(value.into()),
            "Loop Unroll Multiple" | "Loop unroll factor" => {
                self.unroll = leading_number(value).filter(|unroll| *unroll > 0);
            }
            "Known Maximum Trip Count" | "Known Maximum Iteration Count" => {
                self.max_trips = leading_number(value);
            }
            "Loop Carried Dependency Bound(^)" => self.dependency_bound = leading_number(value),
            "Partitioned Resource Bound(*)" | "Partitioned Resource Bound" => {
                self.resource_bound = leading_number(value);
            }
            "Disqualified loop" => push_new(&mut self.traits.disqualifications, value),
            _ => {}
        }
    }

    /// `None` if the block gives no outcome at all.
    pub fn status(&self) -> Option<Status> {
        let disqualified = !self.traits.disqualifications.is_empty();
        let failed = !self.traits.failed_schedules.is_empty();
        match self.ii {
            Some(_) if !disqualified => Some(Status::Ok),
            Some(_) => Some(Status::Failed),
            None if failed => Some(Status::Failed),
            None => disqualified.then_some(Status::Disqualified),
        }
    }

    /// The loop's figures. Its position and role are left to the caller.
    pub fn into_loop(self) -> Loop {
        let status = self.status().unwrap_or_default();
        let ii = self.ii.filter(|_| status == Status::Ok).map(f64::from);
        let unroll = self.unroll.unwrap_or(1);
        let why_unknown = match status {
            Status::Ok => None,
            _ => Some("the compiler did not pipeline the loop, and so states no II".into()),
        };
        Loop {
            status,
            why_unknown,
            ii,
            unroll: Some(unroll),
            eii: ii.map(|ii| ii / f64::from(unroll)),
            bounds: self.bounds(),
            body: self.body(),
            traits: self.traits,
            ..Loop::default()
        }
    }

    fn bounds(&self) -> Vec<Bound> {
        // A `Bound(…)` row sums several kinds of unit, so it says less than a row for one kind.
        let (sums, units): (Vec<&str>, Vec<&str>) =
            self.full_resources.iter().map(String::as_str).partition(|name| name.starts_with("Bound("));
        let resources = match (&units[..], sums.first()) {
            ([only], _) => only.to_string(),
            ([most @ .., last], _) => format!("{} and {last}", most.join(", ")),
            (_, Some(sum)) => {
                let kinds = sum["Bound(".len()..].trim_end_matches(')').split(' ');
                let single = kinds.filter(|kind| kind.chars().filter(char::is_ascii_alphabetic).count() == 1);
                format!("{} units", single.collect::<Vec<_>>().join("/"))
            }
            _ => "functional units".into(),
        };
        let stated = [
            (BoundKind::Dependency, "dependency chain".into(), self.dependency_bound),
            (BoundKind::Resource, resources, self.resource_bound),
        ];
        let mut bounds = Vec::with_capacity(stated.len());
        for (kind, name, cycles) in stated {
            bounds.extend(cycles.map(|cycles| Bound { kind, name, cycles: cycles.into() }));
        }
        bounds.sort_by(|a, b| b.cycles.total_cmp(&a.cycles));
        bounds
    }

    fn body(&self) -> Vec<BodyLine> {
        let binds = |line: &str| {
            line.starts_with("Disqualified")
                || line.starts_with("Loop Carried") && self.dependency_bound >= self.resource_bound
                || full_resource(line).is_some() && self.resource_bound >= self.dependency_bound
        };
        let indent = self.text.iter().map(|line| line.bytes().take_while(|byte| *byte == b' ').count()).min();
        let body_line = |line: &String| BodyLine {
            text: line[indent.unwrap_or(0)..].into(),
            binds: binds(line.trim_start()),
            ..BodyLine::default()
        };
        self.text.iter().map(body_line).collect()
    }
}

/// The name in a starred row of the resource table, such as `.D units    2*    1`.
fn full_resource(row: &str) -> Option<&str> {
    let before = &row[..row.find('*')?];
    before.ends_with(|c: char| c.is_ascii_digit()).then_some(())?;
    Some(before.trim_end_matches(|c: char| c.is_ascii_digit() || c == '-' || c.is_whitespace()))
}

fn push_new(list: &mut Vec<String>, text: &str) {
    // A block can repeat itself for every call in a long loop; nobody reads past this many.
    const MOST: usize = 32;
    if list.len() < MOST && !list.iter().any(|known| known == text) {
        list.push(text.into());
    }
}
