//! A pipeline of LLVM passes as a tree, from which runs can be taken out.

use anyhow::{Result, ensure};

/// Entries that change no code.
const CHORES: [&str; 4] = ["require", "invalidate", "verify", "print"];

#[derive(Clone, Debug, PartialEq)]
pub struct Pipeline(Vec<PipelineEntry>);

#[derive(Clone, Debug, PartialEq)]
struct PipelineEntry {
    /// A name and its parameters, as in `sroa<modify-cfg>`.
    text: String,
    /// What an adaptor such as `function(…)` runs.
    inner: Option<Pipeline>,
}

impl PipelineEntry {
    /// `None` for an adaptor or a chore.
    fn pass(&self) -> Option<&str> {
        self.text.split('<').next().filter(|name| self.inner.is_none() && !CHORES.contains(name))
    }
}

impl std::str::FromStr for Pipeline {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let mut rest = text.trim();
        let pipeline = Pipeline::read(&mut rest);
        ensure!(
            rest.is_empty() && text.matches('(').count() == text.matches(')').count(),
            "unbalanced brackets in `{text}`"
        );
        Ok(pipeline)
    }
}

impl std::fmt::Display for Pipeline {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        let spell = |entry: &PipelineEntry| match &entry.inner {
            Some(inner) => format!("{}({inner})", entry.text),
            None => entry.text.clone(),
        };
        match &self.0[..] {
            [] => out.write_str("no-op-module"),
            entries => out.write_str(&entries.iter().map(spell).collect::<Vec<_>>().join(",")),
        }
    }
}

impl Pipeline {
    /// Reads up to a closing bracket. As in LLVM, parameters hold no commas or brackets.
    fn read(rest: &mut &str) -> Pipeline {
        let mut entries = Vec::new();
        loop {
            let (text, after) = rest.split_at(rest.find([',', '(', ')']).unwrap_or(rest.len()));
            *rest = after;
            let inner = skip(rest, '(').then(|| {
                let inner = Pipeline::read(rest);
                skip(rest, ')');
                inner
            });
            if !text.is_empty() && inner.as_ref().is_none_or(|inner| !inner.0.is_empty()) {
                entries.push(PipelineEntry { text: text.into(), inner });
            }
            if !skip(rest, ',') {
                return Pipeline(entries);
            }
        }
    }

    /// The pass of each run, in order. A run is known by its position here.
    pub fn runs(&self) -> Vec<&str> {
        let runs = self.0.iter().flat_map(|entry| match &entry.inner {
            Some(inner) => inner.runs(),
            None => entry.pass().into_iter().collect(),
        });
        runs.collect()
    }

    /// Each pass once, in the order of first runs.
    pub fn passes(&self) -> Vec<&str> {
        let runs = self.runs();
        runs.iter().enumerate().filter(|&(at, name)| !runs[..at].contains(name)).map(|run| *run.1).collect()
    }

    pub fn without(&self, passes: &[impl AsRef<str>]) -> Pipeline {
        let runs = self.runs();
        self.keeping(|run| !passes.iter().any(|pass| pass.as_ref() == runs[run]))
    }

    pub fn keeping(&self, keeps: impl Fn(usize) -> bool) -> Pipeline {
        self.filter(&keeps, &mut 0)
    }

    fn filter(&self, keeps: &dyn Fn(usize) -> bool, next_run: &mut usize) -> Pipeline {
        let kept = self.0.iter().filter_map(|entry| match &entry.inner {
            Some(inner) => {
                let inner = inner.filter(keeps, next_run);
                (!inner.0.is_empty()).then(|| PipelineEntry { text: entry.text.clone(), inner: Some(inner) })
            }
            None if entry.pass().is_none() => Some(entry.clone()),
            None => {
                *next_run += 1;
                keeps(*next_run - 1).then(|| entry.clone())
            }
        });
        Pipeline(kept.collect())
    }
}

fn skip(rest: &mut &str, mark: char) -> bool {
    rest.strip_prefix(mark).map(|after| *rest = after).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "require<aa>,function<eager-inv>(sroa<modify-cfg>,loop(licm),sroa),globaldce";

    #[test]
    fn text_survives_and_chores_are_not_runs() {
        let pipeline: Pipeline = TEXT.parse().unwrap();
        assert_eq!(pipeline.to_string(), TEXT);
        assert_eq!(pipeline.runs(), ["sroa", "licm", "sroa", "globaldce"]);
        assert_eq!(pipeline.passes(), ["sroa", "licm", "globaldce"]);
    }

    #[test]
    fn an_emptied_adaptor_goes_too() {
        let pipeline: Pipeline = TEXT.parse().unwrap();
        assert_eq!(pipeline.without(&["sroa", "licm"]).to_string(), "require<aa>,globaldce");
        assert_eq!(pipeline.keeping(|run| run == 2).to_string(), "require<aa>,function<eager-inv>(sroa)");
        assert_eq!(
            "function(dce)".parse::<Pipeline>().unwrap().without(&["dce"]).to_string(),
            "no-op-module"
        );
    }

    #[test]
    fn brackets_must_balance() {
        assert!("function(dce".parse::<Pipeline>().is_err());
        assert!("dce)".parse::<Pipeline>().is_err());
    }
}
