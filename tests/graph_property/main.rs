//! Random work graphs give the results and counters of a CPU interpreter, at any size of memory.
//!
//! `FANOUT_TEST_GRAPHS` sets how many graphs run, and `FANOUT_TEST_SEED` the seed of the first.
#![allow(clippy::unwrap_used)]

mod blueprint;
mod compare;
mod generate;
mod glsl;
mod interpreter;
mod random;
mod rules;
#[path = "../support/mod.rs"]
mod support;
mod trial;
mod workload;

use std::collections::BTreeMap;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU32, AtomicUsize};

use fanout::Headless;
use random::Random;
use trial::{Coverage, Trial};

/// With fewer graphs than this, chance decides which paths they reach.
const FEWEST_FOR_COVERAGE: usize = 12;
/// A run stops after this many failures.
const MOST_FAILURES: usize = 5;

#[test]
fn random_graphs_agree_with_the_interpreter() {
    try_graphs(0, 24);
}

#[test]
#[ignore = "long"]
fn a_thousand_random_graphs_agree_with_the_interpreter() {
    try_graphs(1000, 1000);
}

fn setting(name: &str) -> Option<u32> {
    std::env::var(name)
        .ok()
        .map(|value| value.parse().expect("the variable holds a whole number"))
}

fn try_graphs(first_seed: u32, count: u32) {
    let first_seed = setting("FANOUT_TEST_SEED").unwrap_or(first_seed);
    let count = setting("FANOUT_TEST_GRAPHS").unwrap_or(count);
    let outcomes = try_on_all_cores(first_seed..first_seed + count);
    let passed: Vec<_> = outcomes.values().flatten().collect();
    let failed: Vec<_> = outcomes
        .keys()
        .filter(|&seed| outcomes[seed].is_none())
        .collect();
    assert!(
        failed.is_empty(),
        "the graphs of seeds {failed:?} failed. Run one with FANOUT_TEST_SEED=n FANOUT_TEST_GRAPHS=1"
    );

    let require_a_quarter = |what: &str, reached: fn(&Coverage) -> bool| {
        let (graphs, all) = (
            passed.iter().filter(|coverage| reached(coverage)).count(),
            passed.len(),
        );
        println!("{graphs} of {all} graphs {what}");
        assert!(
            all < FEWEST_FOR_COVERAGE || 4 * graphs >= all,
            "too few graphs {what}"
        );
    };
    require_a_quarter("waited for room", |coverage| coverage.waited);
    require_a_quarter("dropped a frame's work", |coverage| coverage.dropped_work);
    require_a_quarter(
        "ran with the memory that makes one submission certain",
        |coverage| coverage.was_certain,
    );
}

/// Most of the time goes into making pipelines, which a driver does on one core.
fn try_on_all_cores(seeds: Range<u32>) -> BTreeMap<u32, Option<Coverage>> {
    let (next_seed, failures) = (AtomicU32::new(seeds.start), AtomicUsize::new(0));
    let work = || {
        let gpu = support::gpu();
        let taken = std::iter::repeat_with(|| next_seed.fetch_add(1, Relaxed));
        let outcomes = taken
            .take_while(|seed| seeds.contains(seed) && failures.load(Relaxed) < MOST_FAILURES)
            .map(|seed| {
                let outcome = try_graph(&gpu, seed);
                failures.fetch_add(outcome.is_none().into(), Relaxed);
                (seed, outcome)
            });
        outcomes.collect::<Vec<_>>()
    };
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    std::thread::scope(|scope| {
        let workers: Vec<_> = (0..cores.min(seeds.len()))
            .map(|_| scope.spawn(work))
            .collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap())
            .collect()
    })
}

/// Prints the graph and gives `None` if it fails.
fn try_graph(gpu: &Headless, seed: u32) -> Option<Coverage> {
    let random = &mut Random::new(seed);
    let blueprint = generate::blueprint(random);
    let source = glsl::source(&blueprint);
    let mut stage = "loading".to_owned();
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        let trial = Trial::new(gpu, &blueprint, &source, seed, &mut stage);
        trial
            .and_then(|trial| trial.run(random))
            .unwrap_or_else(|error| panic!("{error}"))
    }));
    match outcome {
        Ok(_) => println!("seed {seed} passed"),
        Err(_) => println!("seed {seed} failed in {stage}, with this graph:\n{source}"),
    }
    outcome.ok()
}
