//! Work that one side does in a call, and the other in the caller itself.
//!
//! When a loop becomes `memcpy`, or a helper is no longer inlined, the caller's self time falls. Calling it
//! faster would be the opposite of the truth, so the time of such calls is charged to the caller as well.

use std::collections::{BTreeMap, BTreeSet};

use super::samples::{Design, Hit, SampledSite, TimedRun};

/// A callee is on one side only if the other has at most this share of its time.
const STRAY_SHARE: f64 = 0.01;
/// On that other side, the caller must take this share of the call's time, or of its whole run if that is
/// shorter: the work has to have moved.
const OWN_SHARE: f64 = 0.05;
/// The callee must have gained this share of the call's time. Otherwise the other side runs it too, from
/// another caller or with a frame that hides the caller.
const NEW_SHARE: f64 = 0.5;
/// A call that is a smaller share of its caller's time changes nothing, and may be missing by chance.
const CALL_SHARE: f64 = 0.02;
const FEWEST_SAMPLES: f64 = 20.0;

/// For each caller, the callees.
pub struct Outlined<'a>(BTreeMap<&'a str, BTreeSet<&'a str>>);

impl<'a> Outlined<'a> {
    pub fn find(design: &Design<'a>) -> Self {
        let mut own = BTreeMap::<&str, [f64; 2]>::new();
        let mut calls = BTreeMap::<(&str, &str), [f64; 2]>::new();
        for pair in &design.pairs {
            for (side, run) in pair.runs.each().into_iter().enumerate() {
                for hit in &run.hits {
                    let samples = hit.seconds / pair.conditions.sample_seconds;
                    own.entry(&hit.site.function).or_default()[side] += samples;
                    if let Some(caller) = &hit.caller {
                        calls.entry((&caller.function, &hit.site.function)).or_default()[side] += samples;
                    }
                }
            }
        }
        let whole = [0, 1].map(|side| own.values().map(|samples| samples[side]).sum::<f64>());
        let mut outlined = BTreeMap::<_, BTreeSet<_>>::new();
        for ((caller, callee), samples) in calls {
            let calling = usize::from(samples[1] > samples[0]);
            let (call, stray) = (samples[calling], samples[1 - calling]);
            let inline = own.get(caller).map_or(0.0, |samples| samples[1 - calling]);
            let is_large = call >= FEWEST_SAMPLES.max(CALL_SHARE * inline);
            let is_new_work = own[callee][calling] - own[callee][1 - calling] >= NEW_SHARE * call;
            let has_moved = inline >= OWN_SHARE * call.min(whole[1 - calling]);
            if is_large && is_new_work && stray <= STRAY_SHARE * call && has_moved {
                outlined.entry(caller).or_default().insert(callee);
            }
        }
        Outlined(outlined)
    }

    pub fn callees(&self, caller: &str) -> Vec<String> {
        self.0.get(caller).into_iter().flatten().map(|callee| callee.to_string()).collect()
    }

    /// Where a run's time is charged: to each sample's own place, and to the place of an outlined call.
    pub fn charges<'r>(&self, run: &'r TimedRun) -> impl Iterator<Item = (&'r SampledSite, f64)> {
        let call = |hit: &'r Hit| {
            let caller = hit.caller.as_ref()?;
            self.0.get(&*caller.function)?.contains(&*hit.site.function).then_some(caller)
        };
        let sites = move |hit: &'r Hit| [Some(&hit.site), call(hit)].into_iter().flatten();
        run.hits.iter().flat_map(move |hit| sites(hit).map(|site| (site, hit.seconds)))
    }
}
