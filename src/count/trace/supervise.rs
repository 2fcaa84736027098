//! Stands in for the command towards whoever started us: passes on the signals meant for it, stops
//! when it is stopped from the terminal, and sees to the processes that outlive it.

use std::time::{Duration, Instant};

use anyhow::Result;
use nix::sys::signal::{Signal, raise};
use rustc_hash::FxHashMap;

use super::Tracer;
use crate::count::kernel::{Inbox, SignalInfo, Stop, Tracee};
use crate::profile::file::Ending;

const SPIN: Duration = Duration::from_micros(100);
const TICK: Duration = Duration::from_millis(10);
/// Limits the share of our time that goes to looking for hot code in vain.
const RESTS_FOR_EACH_LOOK: u32 = 10;
/// So many of the threads that stopped last are watched for questions.
const MOST_WATCHED: usize = 4;
/// A signal sent to our process group reaches the command too. This is how long we wait to see that.
const ECHO: Duration = Duration::from_millis(50);
/// How long other processes are counted after the command has ended.
const GRACE: Duration = Duration::from_secs(2);

const ENDING: [i32; 4] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT];
const SUSPENDING: [i32; 3] = [libc::SIGTSTP, libc::SIGTTIN, libc::SIGTTOU];

pub struct Supervisor {
    inbox: Inbox,
    last_tick: Instant,
    next_renewal: Instant,
    watched: Vec<Tracee>,
    stops: u64,
    /// When each signal reached us that may have to be passed on.
    received: FxHashMap<i32, Instant>,
    /// When the command last got each signal from someone else.
    delivered: FxHashMap<i32, Instant>,
    is_interrupted: bool,
    should_suspend: bool,
    root_is_suspended: bool,
    root_ended: Option<Instant>,
}

impl Supervisor {
    pub fn new(inbox: Inbox) -> Supervisor {
        Supervisor {
            inbox,
            last_tick: Instant::now(),
            next_renewal: Instant::now() + 2 * TICK,
            watched: Vec::new(),
            stops: 0,
            received: FxHashMap::default(),
            delivered: FxHashMap::default(),
            is_interrupted: false,
            should_suspend: false,
            root_is_suspended: false,
            root_ended: None,
        }
    }

    /// Waits a short while for a thread to stop.
    pub(super) fn next_stop(&mut self, tracer: &mut Tracer) -> Result<Option<(Tracee, Stop)>> {
        if self.last_tick.elapsed() >= TICK {
            self.tick(tracer);
            if self.last_tick >= self.next_renewal && !tracer.record.wanted.is_eager {
                let rests = if tracer.renew_trees()? { 1 } else { RESTS_FOR_EACH_LOOK };
                self.next_renewal = Instant::now() + self.last_tick.elapsed() * rests;
            }
            return Ok(None);
        }
        let Some((id, stop)) = self.wait(tracer)? else { return Ok(None) };
        self.stops += 1;
        if !tracer.record.wanted.is_eager {
            self.watched.retain(|&other| other != id);
            self.watched.insert(0, id);
            self.watched.truncate(MOST_WATCHED);
        } else if self.stops.is_multiple_of(1 << (self.stops / 16).max(1).ilog2()) {
            tracer.renew_trees()?;
        }
        if tracer.threads.get(&id).is_some_and(|thread| thread.process == 0) {
            self.observe_root(id, stop, tracer);
        }
        Ok(Some((id, stop)))
    }

    /// Stops and questions come in bursts while new code is reached, and waking an idle CPU takes longer than most gaps.
    fn wait(&mut self, tracer: &mut Tracer) -> Result<Option<(Tracee, Stop)>> {
        let mut last_busy = Instant::now();
        while last_busy.elapsed() < SPIN {
            if let Some(stop) = Tracee::poll()? {
                return Ok(Some(stop));
            }
            if !self.watched.iter().fold(false, |any, &id| tracer.answer_question(id) | any) {
                std::thread::yield_now();
            } else if self.last_tick.elapsed() >= TICK {
                return Ok(None);
            } else {
                last_busy = Instant::now();
            }
        }
        self.inbox.take(TICK).into_iter().for_each(|info| self.receive(&info, tracer));
        Ok(None)
    }

    fn observe_root(&mut self, id: Tracee, stop: Stop, tracer: &Tracer) {
        self.root_is_suspended = stop == Stop::Suspended;
        if let Stop::Signal(signal) = stop
            && id.signal_info().is_ok_and(|info| info.sender() != Some(std::process::id() as i32))
        {
            // Our own copy is taken first, so that no delay of ours can make it look like a later signal.
            self.receive_all(tracer);
            self.delivered.insert(signal, Instant::now());
        }
    }

    fn receive_all(&mut self, tracer: &Tracer) {
        while let Some(info) = self.inbox.take(Duration::ZERO) {
            self.receive(&info, tracer);
        }
    }

    fn receive(&mut self, info: &SignalInfo, tracer: &Tracer) {
        let signal = info.number();
        let is_internal = |sender| sender == std::process::id() as i32 || tracer.has_had(sender);
        if signal == libc::SIGCHLD {
            return;
        }
        self.should_suspend = SUSPENDING.contains(&signal) || self.should_suspend && signal != libc::SIGCONT;
        if info.sender().is_some_and(is_internal) {
            return;
        }
        self.is_interrupted |= ENDING.contains(&signal);
        let is_from_terminal =
            info.code() == libc::SI_KERNEL && ![libc::SIGHUP, libc::SIGALRM].contains(&signal);
        if !is_from_terminal {
            self.received.entry(signal).or_insert_with(Instant::now);
        }
    }

    fn tick(&mut self, tracer: &mut Tracer) {
        self.last_tick = Instant::now();
        self.receive_all(tracer);
        if tracer.processes.get(&tracer.root) == Some(&0) {
            self.pass_on(tracer);
        } else {
            self.settle_survivors(tracer);
        }
        if tracer.aborted {
            tracer.abort("counting had ended");
        }
        tracer.pause_leaving();
        tracer.detach_released();
    }

    fn pass_on(&mut self, tracer: &Tracer) {
        for (signal, received) in self.received.extract_if(|_, received| received.elapsed() >= ECHO) {
            let was_delivered = self.delivered.get(&signal).is_some_and(|&at| received <= at + ECHO);
            if !was_delivered && !tracer.is_on_its_way_to_root(signal) {
                tracer.root.signal_process(signal);
            }
        }
        // Were we to stop whenever it does, nobody could wake it alone.
        if self.root_is_suspended && std::mem::take(&mut self.should_suspend) {
            let _ = raise(Signal::SIGSTOP);
        }
    }

    fn settle_survivors(&mut self, tracer: &mut Tracer) {
        if self.root_ended.get_or_insert_with(Instant::now).elapsed() < GRACE {
            return;
        }
        if self.is_interrupted || matches!(tracer.record.processes[0].ending, Ending::Signal(_)) {
            return tracer.abort("the command had been interrupted or killed");
        }
        for process in tracer.processes.values().copied().collect::<Vec<_>>() {
            tracer.let_go(process, "it outlived the command");
        }
    }
}

impl Tracer {
    /// Tells whether the thread was asking.
    fn answer_question(&mut self, id: Tracee) -> bool {
        let seat = self.threads.get_mut(&id).and_then(|thread| thread.seat.as_mut());
        seat.filter(|seat| seat.is_asking()).map(|seat| seat.answer(id, &mut self.record)).is_some()
    }

    /// Whether the command has yet to take this signal, or has stopped for it unseen, as on a busy
    /// machine. A signal goes from the one state to the other, so they are tested in that order.
    fn is_on_its_way_to_root(&self, signal: i32) -> bool {
        let has_stopped = |id: Tracee| id.signal_info().is_ok_and(|info| info.number() == signal);
        self.root.has_pending(signal)
            || self.threads.values().any(|thread| thread.process == 0 && has_stopped(thread.id))
    }

    /// Whether this process ID is or was one of the command's.
    fn has_had(&self, pid: i32) -> bool {
        self.record.processes.iter().any(|process| process.pid == pid as u32)
    }
}
