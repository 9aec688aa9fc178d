//! The `fanout` side of a graph workload.

use fanout::gpu::{Headless, Recorder};
use fanout::graph::{Graph, GraphOptions, Input, Memory, Timing};
use fanout::shader::Shader;
use fanout::stats::Snapshot;

use super::Problem;
use crate::harness::{Contender, FANOUT, Outcome, Workload, expect_equal};

/// A graph that solves a problem.
pub struct Solution<'a> {
    pub problem: &'a dyn Problem,
    pub shader: Shader,
    /// Sets the graph's resources and constants.
    pub bind: &'a dyn Fn(&mut Graph) -> fanout::Result<()>,
    pub inputs: &'a [Input<'a>],
    /// The launches that the statistics must show for these nodes.
    pub launches: &'a [(&'a str, u32)],
    pub call: Call,
}

/// How a graph is recorded.
#[derive(Clone, Copy)]
pub enum Call {
    /// For work that finishes even in a first frame, before the queues have grown.
    Frame,
    Job,
}

impl Solution<'_> {
    /// Measures the graph with default options, then without statistics, and then with its passes timed.
    pub fn measure(&self, workload: &mut Workload<'_, '_>) {
        self.measure_with(workload, FANOUT, GraphOptions::default());
        let options = GraphOptions {
            statistics: false,
            ..GraphOptions::default()
        };
        self.measure_with(workload, "fanout, statistics off", options);
        let options = GraphOptions {
            timing: Timing::Passes,
            ..GraphOptions::default()
        };
        self.measure_with(workload, "fanout, passes timed", options);
    }

    /// Measures the graph in a fixed amount of memory.
    pub fn measure_in(&self, workload: &mut Workload<'_, '_>, mebibytes: u64) {
        let options = GraphOptions {
            memory: Memory::Fixed(mebibytes << 20),
            ..GraphOptions::default()
        };
        self.measure_with(workload, &format!("fanout in {mebibytes} MiB"), options);
    }

    pub fn measure_with(&self, workload: &mut Workload<'_, '_>, name: &str, options: GraphOptions) {
        workload.measure(name, |gpu| {
            let is_counting = options.statistics;
            let mut graph = Graph::with_options(gpu, &self.shader, options)?;
            (self.bind)(&mut graph)?;
            let total = Snapshot::default();
            Ok(Runner {
                solution: self,
                graph,
                is_counting,
                is_resuming: false,
                total,
            })
        });
    }
}

struct Runner<'a> {
    solution: &'a Solution<'a>,
    graph: Graph,
    is_counting: bool,
    is_resuming: bool,
    /// The statistics of the current frame's submissions.
    total: Snapshot,
}

impl Contender for Runner<'_> {
    fn prepare(&mut self, rec: &mut Recorder) -> Outcome {
        self.total = Snapshot::default();
        self.solution.problem.clear(rec)
    }

    fn record(&mut self, rec: &mut Recorder) -> Outcome {
        match self.solution.call {
            Call::Frame => self.graph.record_frame(rec, self.solution.inputs)?,
            Call::Job if self.is_resuming => self.graph.resume(rec)?,
            Call::Job => self.graph.start_job(rec, self.solution.inputs)?,
        }
        Ok(())
    }

    fn is_finished(&mut self) -> Outcome<bool> {
        while let Some(report) = self.graph.poll()? {
            if let Some(breach) = report
                .findings
                .iter()
                .find(|finding| finding.kind.is_breach())
            {
                return Err(breach.text.clone().into());
            }
            self.total.accumulate(&report.statistics)?;
        }
        self.is_resuming = self.graph.has_job();
        Ok(!self.is_resuming)
    }

    fn check(&mut self, gpu: &Headless) -> Outcome {
        if self.is_counting {
            for &(node, expected) in self.solution.launches {
                let found = self.total.node(node).map(|counters| counters.launches);
                expect_equal(&format!("launches of {node}"), found, Some(expected.into()))?;
            }
        }
        self.solution.problem.check(gpu)
    }
}
