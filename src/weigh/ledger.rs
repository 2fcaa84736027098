//! The accounts of all source loops and functions, with both sides booked to them: counted, or timed.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::Runs;
use super::account::{Account, Subject};
use super::booking::{Booked, Booking, LoopMap};
use crate::compare::weight::{Cost, Version};
use crate::compare::{Comparison, Row};
use crate::cpu::Model;
use crate::loops::Both;
use crate::loops::{Build, Loop};
use crate::profile::{CountedFunction, shared_names};

pub struct Ledger {
    pub(super) accounts: Vec<Account>,
    /// The account of each machine loop of each build, and of each function by its object and name.
    loop_accounts: [Vec<usize>; 2],
    function_accounts: FxHashMap<String, FxHashMap<String, usize>>,
    pub(super) is_simulated: bool,
    /// Executions of instructions that the model's CPU lacks.
    pub(super) unsupported: u64,
}

impl Ledger {
    /// With an empty account for each source loop.
    pub fn open(comparison: &Comparison) -> Ledger {
        let (accounts, loop_accounts) = source_loops(&comparison.rows, [comparison.old, comparison.new]);
        Ledger {
            accounts,
            loop_accounts,
            function_accounts: Default::default(),
            is_simulated: false,
            unsupported: 0,
        }
    }

    pub(super) fn counted(
        comparison: &Comparison,
        runs: &Runs,
        model: &Model,
        counts_placement: bool,
    ) -> Ledger {
        let is_simulated = runs.runs.iter().all(|run| run.is_simulated_for(model));
        let mut ledger = Ledger { is_simulated, ..Ledger::open(comparison) };
        let names = shared_names(runs.runs.each_ref());
        for (side, build) in [comparison.old, comparison.new].into_iter().enumerate() {
            let open = |((object, name), function): (&(String, String), &CountedFunction)| {
                ledger.function_account(
                    object,
                    name,
                    runs.objects[side].values().any(|&each| each == function.object),
                )
            };
            let function_accounts: Vec<_> =
                names[side].iter().zip(&runs.runs[side].functions).map(open).collect();
            let booking = Booking {
                loops: LoopMap::new(build, |path| runs.objects[side].get(path).copied()),
                loop_accounts: &ledger.loop_accounts[side],
                function_accounts: &function_accounts,
                counts_placement,
                is_simulated,
            };
            let booked = booking.all(&runs.runs[side], &runs.binaries[side], model);
            ledger.post(side, booked, build);
        }
        ledger
    }

    fn function_account(&mut self, object: &str, name: &str, is_compared: bool) -> usize {
        *self.function_accounts.entry(object.into()).or_default().entry(name.into()).or_insert_with(|| {
            let (object, name) = (object.into(), name.into());
            self.accounts.push(Account::new(Subject::Function { object, name, is_compared, position: None }));
            self.accounts.len() - 1
        })
    }

    /// Books a sample of a function, which may lie in a machine loop of that side's build.
    pub fn book_seconds(
        &mut self,
        side: usize,
        function: &str,
        machine_loop: Option<(&Build, usize)>,
        seconds: f64,
    ) {
        let mut account = self.function_account("", function, true);
        if let Some((build, index)) = machine_loop {
            self.enclose(side, build, index, account);
            account = self.loop_accounts[side][index];
        }
        self.accounts[account].sides[side].cost += seconds;
    }

    /// The account that names the row in which such a sample stands, if both sides spent time in that row.
    pub fn shown_under(&self, side: usize, function: &str, machine_loop: Option<usize>) -> Option<usize> {
        let in_function = || self.function_accounts.get("")?.get(function).copied();
        let holder =
            self.holder(machine_loop.map(|index| self.loop_accounts[side][index]).or_else(in_function)?);
        (self.accounts[holder].ran(0) && self.accounts[holder].ran(1)).then(|| self.named_after(holder))
    }

    /// Positions in the comparison's rows. A function's account has none.
    pub fn rows(&self, account: usize) -> &[usize] {
        match &self.accounts[account].subject {
            Subject::Loop { rows } => rows,
            Subject::Function { .. } => &[],
        }
    }

    /// Notes what lies around a machine loop of a function, and around each loop that holds it.
    fn enclose(&mut self, side: usize, build: &Build, index: usize, function: usize) {
        let mut outwards: Vec<_> =
            build.outwards(index).map(|at| self.loop_accounts[side][at]).chain([function]).collect();
        outwards.dedup();
        for pair in outwards.windows(2) {
            self.accounts[pair[0]].enclosing[side].get_or_insert(pair[1]);
        }
    }

    fn post(&mut self, side: usize, booked: Vec<Booked>, build: &Build) {
        let mut counts = FxHashMap::default();
        for function in booked {
            function
                .spent
                .iter()
                .for_each(|(&account, spent)| self.accounts[account].sides[side].absorb(spent));
            for (index, entries, trips) in function.loops {
                counts.insert(index, (entries, trips));
                self.enclose(side, build, index, function.account);
            }
            if let Subject::Function { position, .. } = &mut self.accounts[function.account].subject {
                *position = function.position.or(position.take());
            }
            self.unsupported = self.unsupported.saturating_add(function.unsupported);
        }
        for (index, Loop { origin, role, unroll, eii, .. }) in build.loops.iter().enumerate() {
            let (entries, trips) = counts.get(&index).copied().unwrap_or_default();
            let version =
                Version { address: origin.position, role: *role, unroll: *unroll, eii: *eii, entries, trips };
            self.accounts[self.loop_accounts[side][index]].versions[side].push(version);
        }
    }

    /// The account that holds this one's costs now.
    pub fn holder(&self, account: usize) -> usize {
        std::iter::successors(Some(account), |&at| self.accounts[at].joined).last().unwrap_or(account)
    }

    /// The account whose name the report gives to this one's costs. For a nest, that is a loop of both sides that
    /// costs the dearer one most; for a function, a loop that did a fair part of its work on one side.
    pub(super) fn named_after(&self, at: usize) -> usize {
        const FAIR_PART: f64 = 0.1;
        let account = &self.accounts[at];
        let dearer = usize::from(account.sides[1].cost >= account.sides[0].cost);
        let part = |member: usize, side: usize| {
            self.accounts[member].own_cost[side] / account.sides[side].cost.max(f64::MIN_POSITIVE)
        };
        let largest =
            |side| account.members.iter().copied().max_by(|&a, &b| part(a, side).total_cmp(&part(b, side)));
        let member = match account.subject {
            _ if account.keeps_name => None,
            Subject::Loop { .. } => {
                largest(dearer).filter(|&member| part(member, dearer) > 0.5 && part(member, 1 - dearer) > 0.0)
            }
            Subject::Function { .. } => [dearer, 1 - dearer]
                .into_iter()
                .find_map(|side| largest(side).filter(|&member| part(member, side) >= FAIR_PART)),
        };
        member.unwrap_or(at)
    }

    pub(super) fn open_accounts(&self) -> impl Iterator<Item = &Account> {
        self.accounts.iter().filter(|account| account.joined.is_none())
    }

    pub(super) fn total(&self) -> Cost {
        let mut total = Cost::default();
        for cost in self.open_accounts().map(|account| account.cost(self.is_simulated)) {
            for (sum, part) in
                [(&mut total.cycles, cost.cycles), (&mut total.placement_cycles, cost.placement_cycles)]
            {
                *sum = Both { old: sum.old + part.old, new: sum.new + part.new };
            }
            total.cycles_lost += cost.cycles_lost;
            total.cycles_at_risk += cost.cycles_at_risk;
            total.instructions.old = total.instructions.old.saturating_add(cost.instructions.old);
            total.instructions.new = total.instructions.new.saturating_add(cost.instructions.new);
            let events = [
                (&mut total.mispredictions, cost.mispredictions),
                (&mut total.l1_misses, cost.l1_misses),
                (&mut total.cache_misses, cost.cache_misses),
            ];
            for (sum, part) in events.into_iter().filter_map(|(sum, part)| Some((sum, part?))) {
                let sum = sum.get_or_insert_default();
                (sum.old, sum.new) = (sum.old.saturating_add(part.old), sum.new.saturating_add(part.new));
            }
        }
        total
    }
}

/// An account for each source loop, and the account of each machine loop of each build. A loop that one
/// side calls and the other has inlined in several places is in several groups of rows, which become one.
fn source_loops(rows: &[Row], builds: [&Build; 2]) -> (Vec<Account>, [Vec<usize>; 2]) {
    let mut leaders: Vec<usize> = (0..rows.len()).collect();
    let leader = |leaders: &[usize], row| {
        std::iter::successors(Some(row), |&at: &usize| Some(leaders[at]).filter(|&up| up != at))
            .last()
            .unwrap_or(row)
    };
    let mut first_rows = FxHashMap::default();
    for (at, row) in rows.iter().enumerate() {
        let loops = [&row.old, &row.new].map(|side| side.as_ref().map(|found| found.index));
        for key in
            (0..).zip(loops.into_iter().chain([Some(row.group)])).filter(|key: &(u8, _)| key.1.is_some())
        {
            let pair = [at, *first_rows.entry(key).or_insert(at)].map(|row| leader(&leaders, row));
            leaders[pair[0].max(pair[1])] = pair[0].min(pair[1]);
        }
    }
    let mut groups = BTreeMap::<usize, Vec<usize>>::new();
    (0..rows.len()).for_each(|row| groups.entry(leader(&leaders, row)).or_default().push(row));
    let mut of_loops = builds.map(|build| vec![0; build.loops.len()]);
    for (account, row) in
        groups.values().enumerate().flat_map(|(at, own)| own.iter().map(move |&row| (at, row)))
    {
        for (of_loops, side) in of_loops.iter_mut().zip([&rows[row].old, &rows[row].new]) {
            side.iter().for_each(|found| of_loops[found.index] = account);
        }
    }
    (groups.into_values().map(|rows| Account::new(Subject::Loop { rows })).collect(), of_loops)
}
