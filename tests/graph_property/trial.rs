//! Runs one random graph on a device in every way that must give the same results.

use fanout::graph::{Graph, GraphOptions, Input, Memory, Report, Timing};
use fanout::stats::FindingKind;
use fanout::{Buffer, Headless, Result, Shader};

use crate::blueprint::{Blueprint, constants_of};
use crate::compare::{self, Tally};
use crate::interpreter::Expected;
use crate::random::Random;
use crate::workload::{self, Uploaded, Workload};

/// The length of a run, in the interpreter's measure. It is several times what the least memory holds.
const WORK: u64 = 6000;
/// Shorter runs, for graphs whose worst case is too large to be certain of otherwise.
const SHORTER_WORK: [u64; 2] = [300, 30];
const MOST_CERTAIN_BYTES: u64 = 48 << 20;
/// A job that takes more calls than this is stuck.
const MOST_CALLS: usize = 20_000;

/// The paths of the scheduler that a trial reached.
#[derive(Clone, Copy, Debug)]
pub struct Coverage {
    pub waited: bool,
    pub dropped_work: bool,
    pub was_certain: bool,
}

pub struct Trial<'a> {
    gpu: &'a Headless,
    blueprint: &'a Blueprint,
    shader: Shader,
    tallies: Buffer<Tally>,
    seed: u32,
    options: GraphOptions,
    /// What is under way, for the message of a failure.
    stage: &'a mut String,
}

/// Inputs, and what they must give.
struct Task {
    workload: Workload,
    expected: Expected,
}

impl<'a> Trial<'a> {
    pub fn new(
        gpu: &'a Headless,
        blueprint: &'a Blueprint,
        source: &str,
        seed: u32,
        stage: &'a mut String,
    ) -> Result<Self> {
        let shader = fanout::compile::source("random.comp", source)?;
        let tallies = gpu.buffer(blueprint.nodes.len())?;
        Ok(Self {
            gpu,
            blueprint,
            shader,
            tallies,
            seed,
            options: GraphOptions::default(),
            stage,
        })
    }

    pub fn run(mut self, random: &mut Random) -> Result<Coverage> {
        self.options.statistics = random.percent(90);
        self.options.timing = if random.percent(10) {
            Timing::Nodes
        } else {
            Timing::Off
        };
        let task = self.task(WORK);
        let ample = &mut Graph::with_options(self.gpu, &self.shader, self.options.clone())?;
        for (index, node) in self
            .blueprint
            .nodes
            .iter()
            .enumerate()
            .filter(|(_, node)| node.has_constants)
        {
            for &member in &node.members {
                constants_of(index, member).map_or(Ok(()), |constants| {
                    ample.set_constants(&node.name, member, &constants)
                })?;
            }
        }
        ample.set("tallies", &self.tallies)?;
        self.job("a job with default memory", ample, &task)?;
        self.frame("a frame's work with default memory", ample, &task)?;

        // The job follows the frame, so that it also shows whether dropped work is really gone.
        let least = &mut ample.instance(GraphOptions {
            memory: Memory::Minimum,
            ..self.options.clone()
        })?;
        let dropped_work = !self
            .frame("a frame's work with the least memory", least, &task)?
            .finished;
        let waited = self.job("a job with the least memory", least, &task)?.waits > 0;

        let memory = Memory::Fixed(least.memory() + u64::from(random.within(1..=40_000)));
        let max_passes = random.pick(&[1, 7, 100, self.options.max_passes]);
        let odd = &mut ample.instance(GraphOptions {
            memory,
            max_passes,
            ..self.options.clone()
        })?;
        self.resumed_job(
            &format!("a job in frames of {max_passes} passes with {memory:?}"),
            odd,
            &task,
        )?;

        let was_certain = self.certain_frame(ample, task)?;
        Ok(Coverage {
            waited,
            dropped_work,
            was_certain,
        })
    }

    fn task(&self, work: u64) -> Task {
        let (workload, expected) = workload::fitting(self.blueprint, self.seed, work);
        Task { workload, expected }
    }

    /// Runs a task by `run`, and compares the outcome unless work was dropped.
    fn check(
        &mut self,
        stage: &str,
        graph: &mut Graph,
        task: &Task,
        run: impl FnOnce(&mut Graph, &[Input<'_>]) -> Result<Vec<Report>>,
    ) -> Result<Report> {
        stage.clone_into(self.stage);
        self.gpu.run(|recorder| recorder.fill(&self.tallies, 0))?;
        graph.set("activity", task.workload.activity)?;
        let uploaded = task.workload.upload(self.blueprint, self.gpu)?;
        let mut reports = run(graph, &inputs(&uploaded)?)?;
        if reports.last().unwrap().finished {
            let tallies = self.gpu.download(&self.tallies)?;
            compare::results(self.blueprint, &task.expected, &tallies);
            if self.options.statistics {
                compare::statistics(self.blueprint, &task.expected, &tallies, &reports);
            }
        }
        let last = reports.pop().unwrap();
        assert_eq!(
            last.finished,
            last.left_over == 0,
            "{} records are left",
            last.left_over
        );
        assert_eq!(
            self.gpu.download(graph.left_over_flag())?,
            [u32::from(!last.finished)],
            "the flag for shaders"
        );
        let says_so = last
            .findings
            .iter()
            .any(|finding| finding.kind == FindingKind::WorkLeftOver);
        assert_eq!(says_so, !last.finished, "whether dropped work is a finding");
        Ok(last)
    }

    fn job(&mut self, stage: &str, graph: &mut Graph, task: &Task) -> Result<Report> {
        let gpu = self.gpu;
        let report = self.check(stage, graph, task, |graph, inputs| {
            Ok(vec![graph.run(gpu, inputs)?])
        })?;
        assert!(report.finished);
        Ok(report)
    }

    /// Keeps two frames in flight, and changes a constant that the job must keep.
    fn resumed_job(&mut self, stage: &str, graph: &mut Graph, task: &Task) -> Result<()> {
        let gpu = self.gpu;
        let report = self.check(stage, graph, task, |graph, inputs| {
            let mut reports = Vec::new();
            let mut recorder = gpu.record()?;
            graph.start_job(&mut recorder, inputs)?;
            graph.set("activity", 0u32)?;
            let mut frame = gpu.submit(recorder)?;
            while graph.has_job() {
                assert!(
                    reports.len() < MOST_CALLS,
                    "the job is stuck: {:?}",
                    reports.last()
                );
                let mut recorder = gpu.record()?;
                graph.resume(&mut recorder)?;
                gpu.wait(&std::mem::replace(&mut frame, gpu.submit(recorder)?))?;
                reports.extend(unread_reports(graph)?);
            }
            gpu.wait(&frame)?;
            reports.extend(unread_reports(graph)?);
            Ok(reports)
        })?;
        assert!(report.finished);
        Ok(())
    }

    fn frame(&mut self, stage: &str, graph: &mut Graph, task: &Task) -> Result<Report> {
        let gpu = self.gpu;
        self.check(stage, graph, task, |graph, inputs| {
            gpu.run(|recorder| graph.record_frame(recorder, inputs))?;
            unread_reports(graph)
        })
    }

    /// Runs the longest task that one submission is certain to finish. False if there is none.
    fn certain_frame(&mut self, graph: &Graph, mut task: Task) -> Result<bool> {
        let mut shorter = SHORTER_WORK.into_iter();
        loop {
            let bytes = graph.memory_for_one_submission(&inputs(
                &task.workload.upload(self.blueprint, self.gpu)?,
            )?)?;
            if let Some(bytes) = bytes.filter(|&bytes| bytes <= MOST_CERTAIN_BYTES) {
                let certain = &mut graph.instance(GraphOptions {
                    memory: Memory::Fixed(bytes),
                    ..self.options.clone()
                })?;
                let report = self.frame(
                    &format!("a frame's work with the {bytes} bytes that make it certain"),
                    certain,
                    &task,
                )?;
                assert!(report.finished, "it did not finish: {:?}", report.queues);
                return Ok(true);
            }
            let Some(work) = shorter.next() else {
                return Ok(false);
            };
            task = self.task(work);
        }
    }
}

fn inputs<'a>(uploaded: &'a [Uploaded<'_>]) -> Result<Vec<Input<'a>>> {
    uploaded.iter().map(Uploaded::input).collect()
}

fn unread_reports(graph: &mut Graph) -> Result<Vec<Report>> {
    std::iter::from_fn(|| graph.poll().transpose()).collect()
}
