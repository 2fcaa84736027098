//! `perf_event_open`, with no privilege and no hardware counters needed.
//!
//! Events are opened on our own thread, switched off. A child inherits them and its `exec` switches them on,
//! so they cover the program, its threads and its children from the first instruction, and none of our work.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::os::unix::ffi::OsStrExt;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

use anyhow::{Result, anyhow};
use nix::sched::{CpuSet, sched_getaffinity};
use nix::sys::resource::{UsageWho, getrusage};
use perf_event::data::Record;
use perf_event::events::{Event, Hardware, Software};
use perf_event::{Builder, Counter, SampleFlag, Sampler};

use super::Sampled;
use super::mappings::Mappings;
use crate::bench::samples::Counters;

/// About two seconds of samples, and half of what a user may lock for each processor.
const BUFFER_BYTES: usize = 256 << 10;
/// A return address and all the registers that a function may save above it. Only x86 calls push one.
const STACK_BYTES: u32 = if cfg!(target_arch = "x86_64") { 64 } else { 0 };
const DRAIN_EVERY: Duration = Duration::from_millis(200);

fn in_children(event: impl Event) -> Builder<'static> {
    let mut builder = Builder::new(event);
    builder.inherit(true).enable_on_exec(true);
    builder
}

/// Samples user code once in every `period` seconds of processor time. On an error, `run` was not called.
pub fn sample<T>(period: f64, run: impl FnOnce() -> T) -> Result<(T, Sampled)> {
    let mut samplers = open_samplers(period).map_err(explain)?;
    let mut mappings = Mappings::default();
    let (done, awaited) = channel::<()>();
    let result = std::thread::scope(|scope| {
        let (samplers, mappings) = (&mut samplers, &mut mappings);
        scope.spawn(move || {
            while awaited.recv_timeout(DRAIN_EVERY) == Err(RecvTimeoutError::Timeout) {
                drain(samplers, mappings);
            }
        });
        let _done = done;
        run()
    });
    drain(&mut samplers, &mut mappings);
    Ok((result, mappings.resolve()))
}

/// An event that children inherit can have a buffer only if it is tied to one processor.
fn open_samplers(period: f64) -> std::io::Result<Vec<Sampler>> {
    let mut builder = in_children(Software::TASK_CLOCK);
    builder.sample_period((period * 1e9) as u64).sample(SampleFlag::IP | SampleFlag::TID | SampleFlag::TIME);
    builder.sample(SampleFlag::STACK_USER).sample_stack_user(STACK_BYTES);
    builder.mmap(true).task(true).sample_id_all(true);
    let allowed = sched_getaffinity(nix::unistd::Pid::from_raw(0))?;
    let processors = (0..CpuSet::count()).filter(|&processor| allowed.is_set(processor) == Ok(true));
    processors.map(|processor| builder.one_cpu(processor).build()?.sampled(BUFFER_BYTES)).collect()
}

fn drain(samplers: &mut [Sampler], mappings: &mut Mappings) {
    for sampler in samplers {
        while let Some(record) = sampler.next_record() {
            // With the fields that we ask for, every record but a sample ends in its time.
            let time = record.to_contiguous().last_chunk().map_or(0, |bytes| u64::from_ne_bytes(*bytes));
            match record.parse_record() {
                Ok(Record::Sample(at)) => {
                    let (words, _) = at.stack_user().unwrap_or_default().as_chunks();
                    let stack = words.iter().copied().map(u64::from_ne_bytes).collect();
                    mappings.sample(
                        at.pid().unwrap_or(0),
                        at.time().unwrap_or(0),
                        at.ip().unwrap_or(0),
                        stack,
                    );
                }
                Ok(Record::Fork(fork)) => mappings.fork(fork.ppid, fork.pid, time),
                Ok(Record::Mmap(map)) => {
                    // The parser leaves the rest of the record on the end of the name.
                    let name = map.filename.split(|&byte| byte == 0).next().unwrap_or_default();
                    mappings.map(
                        map.pid,
                        time,
                        map.addr..map.addr + map.len,
                        OsStr::from_bytes(name),
                        map.pgoff,
                    );
                }
                _ => {}
            }
        }
    }
}

fn explain(error: std::io::Error) -> anyhow::Error {
    let setting = std::fs::read_to_string("/proc/sys/kernel/perf_event_paranoid");
    match (error.kind(), setting.ok().and_then(|text| text.trim().parse::<i32>().ok())) {
        (ErrorKind::PermissionDenied, Some(level @ 3..)) => anyhow!(
            "sampling is forbidden, as kernel.perf_event_paranoid is {level}; \
             allow it with `sudo sysctl kernel.perf_event_paranoid=2`"
        ),
        _ => anyhow!(
            "perf_event_open failed ({error}); it needs kernel.perf_event_paranoid at 2 or less and, \
             in a container, `--cap-add PERFMON`"
        ),
    }
}

/// Counts hardware events, where the machine can.
pub fn count<T>(run: impl FnOnce() -> T) -> (T, Option<Counters>) {
    let events =
        [Hardware::CPU_CYCLES, Hardware::INSTRUCTIONS, Hardware::BRANCH_MISSES, Hardware::CACHE_MISSES];
    let (result, counts) = count_events(events, run);
    (result, Counters::new(counts))
}

fn count_events<T, const N: usize>(
    events: [impl Event; N],
    run: impl FnOnce() -> T,
) -> (T, [Option<f64>; N]) {
    let counters = events.map(|event| in_children(event).build().ok());
    let result = run();
    (result, counters.map(|counter| counter.and_then(read_scaled)))
}

/// When there are more events than counters they take turns, and each is scaled up to the whole run.
fn read_scaled(mut counter: Counter) -> Option<f64> {
    let read = counter.read_count_and_time().ok().filter(|read| read.time_running > 0 && read.count > 0)?;
    Some(read.count as f64 * read.time_enabled as f64 / read.time_running as f64)
}

/// The user and the system time of all the children that have ended.
pub fn processor_seconds() -> Option<[f64; 2]> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).ok()?;
    Some(
        [usage.user_time(), usage.system_time()]
            .map(|time| time.tv_sec() as f64 + time.tv_usec() as f64 / 1e6),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Page faults go through the same code as hardware events, and every machine has them.
    #[test]
    fn a_counter_sees_children_and_not_us() {
        if let Err(error) = sample(0.001, || ()) {
            return eprintln!("skipped: {error}");
        }
        let faults = |run: &dyn Fn()| count_events([Software::PAGE_FAULTS], run).1[0];
        let shell = |script: &str| _ = std::process::Command::new("sh").args(["-c", script]).status();
        assert_eq!(faults(&|| _ = std::hint::black_box(vec![1u8; 1 << 24])), None);
        let one = faults(&|| shell(":")).unwrap();
        let six = faults(&|| shell("for i in 1 2 3 4 5; do sh -c :; done")).unwrap();
        assert!(one > 10.0 && six > 3.0 * one, "{one} {six}");
    }
}
