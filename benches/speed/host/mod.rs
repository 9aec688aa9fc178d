//! What a program waits for, by the wall clock: transfers, start-up, statistics and large graphs.

mod large_graphs;
mod sources;
mod staging;
mod start_up;
mod statistics;
mod transfers;

use std::sync::OnceLock;
use std::time::{Duration, Instant};

use crate::harness::{Bench, Outcome};

const MOST_CALLS: usize = 201;
const TIME_FOR_CALLS: Duration = Duration::from_millis(40);

pub fn run(bench: &mut Bench<'_>) -> Outcome {
    static FIRST_FAMILY: OnceLock<u32> = OnceLock::new();
    // This is mostly the CPU's work, so one queue family is enough.
    let family = bench.gpu().queue_family();
    if *FIRST_FAMILY.get_or_init(|| family) != family {
        return Ok(());
    }
    transfers::run(bench)?;
    statistics::run(bench)?;
    start_up::run(bench)?;
    large_graphs::run(bench)
}

/// How long one call takes, and what it gives.
fn time_once<R>(call: impl FnOnce() -> Outcome<R>) -> Outcome<(Duration, R)> {
    let start = Instant::now();
    let result = call()?;
    Ok((start.elapsed(), result))
}

/// Gathers the times that `take_time` gives, `least` of them and more while there is time.
fn repeat(
    least: usize,
    mut take_time: impl FnMut() -> Outcome<Duration>,
) -> Outcome<Vec<Duration>> {
    let (start, mut times) = (Instant::now(), Vec::new());
    while times.len() < least || times.len() < MOST_CALLS && start.elapsed() < TIME_FOR_CALLS {
        times.push(take_time()?);
    }
    Ok(times)
}

/// The times of calls after a first, and what the last one gave.
fn time_steady<R>(mut call: impl FnMut() -> Outcome<R>) -> Outcome<(Vec<Duration>, R)> {
    let mut last = call()?;
    let times = repeat(3, || {
        let time;
        (time, last) = time_once(&mut call)?;
        Ok(time)
    })?;
    Ok((times, last))
}
