//! Chooses workloads, times their contenders on each queue family, and reports.
//!
//! A suite asks for each of its workloads, and measures its contenders if it gets it:
//!
//! ```ignore
//! if let Some(mut workload) = bench.workload("tree", "tree(8)") {
//!     workload.set_items(1433);
//!     workload.measure(FANOUT, |gpu| GraphTree::new(gpu, 8));
//!     workload.measure(PLAIN, |gpu| PlainTree::new(gpu, 8));
//! }
//! ```

mod clocks;
mod options;
mod report;
mod timing;

use std::fmt::Debug;
use std::time::Duration;

use fanout::gpu::{Headless, QueueChoice};

use clocks::Clocks;
use options::Options;
use report::{Report, Row};
pub use timing::Contender;

/// The contender that ratios are taken against.
pub const FANOUT: &str = "fanout";
/// The peer written by hand in ash.
pub const PLAIN: &str = "plain Vulkan";

const QUEUES: [(&str, QueueChoice); 2] = [
    ("compute", QueueChoice::Compute),
    ("graphics", QueueChoice::Graphics),
];

pub type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;
pub type Suite = fn(&mut Bench<'_>) -> Outcome;

/// One device and queue family, and the rows measured so far.
pub struct Bench<'a> {
    gpu: &'a Headless,
    clocks: Option<&'a Clocks>,
    queue: &'static str,
    options: &'a Options,
    report: &'a mut Report,
}

impl<'a> Bench<'a> {
    pub fn gpu(&self) -> &'a Headless {
        self.gpu
    }

    /// `full` on a GPU and `small` on a CPU device, unless the command line says otherwise.
    pub fn size<T>(&self, full: T, small: T) -> T {
        let is_small = self.options.small.unwrap_or(self.gpu.capabilities().is_cpu);
        if is_small { small } else { full }
    }

    /// The workload, unless it is filtered out. Each group gets a geometric mean.
    pub fn workload(&mut self, group: &str, name: &str) -> Option<Workload<'_, 'a>> {
        self.options.selects(group, name).then(|| Workload {
            template: Row::new(group, name, self.queue),
            bench: self,
        })
    }
}

/// One job that several contenders do.
pub struct Workload<'bench, 'a> {
    bench: &'bench mut Bench<'a>,
    template: Row,
}

impl Workload<'_, '_> {
    /// Says how many records or samples one frame handles, for the rate column.
    pub fn set_items(&mut self, items: u64) {
        self.template.items = Some(items);
    }

    /// Creates, times and checks a contender. A failure is reported, and the run goes on.
    ///
    /// What `create` allocates counts as the contender's memory, and its time as set-up.
    pub fn measure<C: Contender>(
        &mut self,
        name: &str,
        create: impl FnOnce(&Headless) -> Outcome<C>,
    ) {
        if !name.contains(&self.bench.options.only) {
            return;
        }
        match timing::measure(self.bench.gpu, self.bench.clocks, create) {
            Ok((time, details)) => self.push(name, time, Some(details)),
            Err(error) => {
                let (workload, queue) = (&self.template.workload, self.bench.queue);
                self.bench
                    .report
                    .fail(format!("{workload}, {name}, {queue} queue: {error}"));
            }
        }
    }

    /// Adds the median of times that the suite took itself, such as those of work on the CPU.
    pub fn add_times(&mut self, name: &str, times: impl IntoIterator<Item = Duration>) {
        self.push(name, timing::median(times), None);
    }

    fn push(&mut self, name: &str, time: Duration, details: Option<timing::Details>) {
        self.bench.report.add(Row {
            contender: name.to_owned(),
            time_us: timing::microseconds(time),
            details,
            ..self.template.clone()
        });
    }
}

/// Fails, naming both values, unless they are equal.
pub fn expect_equal<T: PartialEq + Debug>(what: &str, found: T, expected: T) -> Outcome {
    if found == expected {
        Ok(())
    } else {
        Err(format!("wrong {what}: {found:?}, expected {expected:?}").into())
    }
}

/// Fails, naming both values, unless they differ by no more than sums of rounded `f32`s can.
pub fn expect_close(what: &str, found: f64, expected: f64) -> Outcome {
    if (found - expected).abs() <= 1e-5 * expected.abs() {
        Ok(())
    } else {
        expect_equal(what, found, expected)
    }
}

/// Fails, naming the first difference, unless the lists are equal.
pub fn expect_same_items<T: PartialEq + Debug>(what: &str, found: &[T], expected: &[T]) -> Outcome {
    expect_equal(&format!("length of {what}"), found.len(), expected.len())?;
    match found
        .iter()
        .zip(expected)
        .position(|(found, expected)| found != expected)
    {
        Some(index) => expect_equal(&format!("{what}[{index}]"), &found[index], &expected[index]),
        None => Ok(()),
    }
}

pub fn run(suites: &[Suite]) -> Outcome {
    let options = Options::parse()?;
    if options.help {
        println!("{}", options::USAGE);
        return Ok(());
    }
    let mut report = Report::default();
    for path in &options.merge {
        report.merge(path)?;
    }
    let mut families = Vec::new();
    for (queue, choice) in QUEUES {
        if options.queue.as_ref().is_some_and(|wanted| wanted != queue) {
            continue;
        }
        let gpu = Headless::builder().queue(choice).build()?;
        if families.contains(&gpu.queue_family()) {
            continue;
        }
        families.push(gpu.queue_family());
        report.device = gpu.name().to_owned();
        let clocks = Clocks::of(&gpu)?;
        for suite in suites {
            let mut bench = Bench {
                gpu: &gpu,
                clocks: clocks.as_ref(),
                queue,
                options: &options,
                report: &mut report,
            };
            if let Err(error) = suite(&mut bench) {
                report.fail(format!("{queue} queue: {error}"));
            }
        }
    }
    if families.is_empty() {
        return Err("--queue takes compute or graphics".into());
    }
    report.finish(options.json.as_deref())
}
