//! Reads one thread's records, for `--simulate` and `--paths`.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

mod paths;
mod schedule;
mod simulation;
mod tape;

use self::paths::Walker;
use self::schedule::Schedule;
use self::simulation::Simulation;
use self::tape::Known;
pub use self::tape::Tape;
use super::Wanted;
use super::cache::Cache;
use super::record::Record;
use super::translate::Style;

impl Wanted {
    /// That of the code outside the simulation's windows.
    pub(super) fn usual_style(&self) -> Style {
        Style { has_records: self.paths, has_addresses: false, has_alarms: self.simulation.is_some() }
    }
}

pub struct Observer {
    usual_style: Style,
    simulation: Option<(Simulation, Schedule)>,
    walker: Option<Walker>,
}

impl Observer {
    /// For a new thread, or one that starts a new program.
    pub fn new(record: &mut Record) -> Observer {
        record.observers += 1;
        let simulate = |model| (Simulation::new(model), Schedule::new(record.observers));
        Observer {
            usual_style: record.wanted.usual_style(),
            simulation: record.wanted.simulation.clone().map(simulate),
            walker: record.wanted.paths.then(Walker::new),
        }
    }

    /// Of the code that the thread is to run now.
    pub fn style(&self) -> Style {
        match self.simulation.as_ref().and_then(|(_, schedule)| schedule.weight()) {
            Some(_) => Style { has_records: true, has_addresses: true, has_alarms: false },
            None => self.usual_style,
        }
    }

    /// Moves the records out of the thread's buffer, so that it can run on before they are read.
    pub fn collect(&mut self, tape: &mut Tape) {
        tape.collect(self.simulation.as_ref().and_then(|(_, schedule)| schedule.weight()));
    }

    /// The buffer was full. Call it after `collect`.
    pub fn end_window(&mut self, tape: &mut Tape) {
        if let Some((_, schedule)) = self.simulation.as_mut().filter(|_| tape.style.has_addresses) {
            tape.precedes_gap = schedule.end_window();
        }
    }

    pub fn ring(&mut self, tape: &mut Tape, cache: &Cache, block: u32) {
        let Some((simulation, schedule)) = &mut self.simulation else { return };
        let (location, _) = cache.source(block);
        let samples = simulation.samples(location);
        let next = schedule.ring(tape.interval(block), cache.stretch_bytes(block), samples);
        tape.set_alarm(block, next);
    }

    /// Reads what was collected. The last block ran only up to the offset `cut`, if there is one.
    pub fn read(&mut self, tape: &mut Tape, cache: &Cache, cut: Option<u16>, record: &mut Record) {
        let words = std::mem::take(&mut tape.collected);
        let mut rest = &words[..];
        loop {
            if let Some(walker) = self.walker.as_mut().filter(|_| !tape.style.has_addresses) {
                rest = walker.hurry(rest, &tape.known);
            }
            // A program can write over its buffer.
            let Some(&block) = rest.first().filter(|&&block| block < cache.block_count()) else { break };
            let known = tape.known(block);
            let length =
                known.map_or_else(|| tape.style.record_words(cache.source(block).1), |known| known.words);
            let Some(own) = rest.split_off(..length as usize) else { break };
            let known = match (known, cut.filter(|_| rest.is_empty())) {
                (_, Some(0)) => break,
                (Some(known), None) => known,
                (_, cut) => self.learn(tape, cache, block, cut, record),
            };
            if let Some(walker) = &mut self.walker {
                walker.step(&known, own[own.len() - 1], record);
            }
            if let (Some(number), Some((simulation, _))) = (known.simulated, &mut self.simulation) {
                simulation.run(number as usize, own, tape.weight);
            }
        }
        tape.collected = words;
        tape.collected.clear();
        if std::mem::take(&mut tape.precedes_gap) {
            self.simulation.iter_mut().for_each(|(simulation, _)| simulation.skip());
        }
    }

    #[cold]
    fn learn(
        &mut self,
        tape: &mut Tape,
        cache: &Cache,
        block: u32,
        cut: Option<u16>,
        record: &mut Record,
    ) -> Known {
        let (location, whole) = cache.source(block);
        let bytes = &whole[..cut.map_or(whole.len(), usize::from)];
        let span = record.number(location, bytes);
        let simulation = self.simulation.as_mut().filter(|_| tape.style.has_addresses && !bytes.is_empty());
        let simulated = simulation.map(|(simulation, _)| simulation.number(span, location, bytes));
        let known = Known::new(span, simulated, tape.style.record_words(whole), bytes);
        if cut.is_none() {
            tape.remember(block, known);
        }
        known
    }

    /// A signal handler starts, above the stack pointer `stack`. All records must have been read.
    pub fn enter_handler(&mut self, stack: u64) {
        self.simulation.iter_mut().for_each(|(simulation, _)| simulation.interrupt());
        self.walker.iter_mut().for_each(|walker| walker.enter_handler(stack as u32));
    }

    pub fn leave_handler(&mut self, stack: u64) {
        self.simulation.iter_mut().for_each(|(simulation, _)| simulation.interrupt());
        self.walker.iter_mut().for_each(|walker| walker.leave_handler(stack as u32));
    }

    pub fn finish(self, process: usize, record: &mut Record) {
        self.simulation.into_iter().for_each(|(simulation, _)| simulation.finish(process, record));
        self.walker.into_iter().for_each(|walker| walker.finish(process, record));
    }
}
