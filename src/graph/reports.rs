//! The trip of a graph's reports from the GPU to the caller.

use std::collections::VecDeque;
use std::sync::Arc;

use super::memory::Capacities;
use super::readout::{Readout, statistics_layout, times};
use super::shape::Fitted;
use super::sweeps::Timeline;
use super::{GraphError, Report};
use crate::Result;
use crate::gpu::{Gpu, ReadbackRing};
use crate::stats::{Layout, Reporter};

/// Beyond this many reports that nobody has asked for, the oldest are added up, so that no count is lost.
const MOST_UNREAD: usize = 64;

/// What the host knew of a call when it recorded it.
pub(super) struct Call {
    pub capacities: Arc<Capacities>,
    pub memory: u64,
    pub passes: u32,
    pub is_job: bool,
    pub timeline: Option<Timeline>,
}

/// What the scheduler learns from a report.
pub(super) struct Lesson {
    pub serial: u32,
    pub is_job: bool,
    pub is_finished: bool,
    pub busy_passes: Vec<u32>,
    pub wish: Option<Capacities>,
}

struct Unread {
    serial: u32,
    report: Report,
    loops_were_cut: bool,
}

pub(super) struct Reports {
    pub ring: ReadbackRing<u32>,
    pub layout: Arc<Layout>,
    /// The call that each slot of the ring was last given to.
    calls: Vec<Option<Call>>,
    unread: VecDeque<Unread>,
    reporter: Reporter,
}

impl Reports {
    pub fn new(gpu: &Gpu, fitted: &Fitted, slots: usize) -> Result<Self> {
        Ok(Self {
            ring: ReadbackRing::new(
                gpu,
                (fitted.layout.end - fitted.layout.reports) as usize,
                slots,
            )?,
            layout: statistics_layout(fitted)?,
            calls: std::iter::repeat_with(|| None).take(slots).collect(),
            unread: VecDeque::new(),
            reporter: Reporter::new(),
        })
    }

    pub fn expect(&mut self, slot: usize, call: Call) {
        self.calls[slot] = Some(call);
    }

    /// Takes in the oldest report that has arrived, and logs it.
    pub fn receive(&mut self, fitted: &Fitted) -> Result<Option<Lesson>> {
        let Some((readback, call)) = self.ring.poll()?.and_then(|readback| {
            let call = self.calls[readback.slot].take()?;
            Some((readback, call))
        }) else {
            return Ok(None);
        };
        let readout = Readout {
            fitted,
            words: &readback.data,
            capacities: &call.capacities,
        };
        let (outputs, queues, wish) = (readout.outputs(), readout.queues(), readout.wish());
        let statistics = readout.statistics(&self.layout, &outputs)?;
        let dropped = if call.is_job {
            Vec::new()
        } else {
            readout.dropped(&queues)
        };
        let waits = queues.iter().map(|queue| queue.waits).sum();
        let report = Report {
            frame: readback.frame,
            finished: readout.is_finished(),
            findings: self.reporter.report_with(&statistics, dropped),
            statistics,
            offenders: readout.offenders(),
            outputs,
            left_over: queues.iter().map(|queue| queue.left_over).sum(),
            waits,
            queues,
            passes: call.passes.into(),
            memory: call.memory,
            advised_memory: wish
                .as_ref()
                .filter(|_| waits > 0 || !readout.is_finished())
                .map(|wish| fitted.bytes(wish)),
            times: call
                .timeline
                .as_ref()
                .map_or(Ok(Vec::new()), |timeline| times(fitted, timeline))?,
        };

        let (serial, loops_were_cut) = (readout.serial(), readout.loops_were_cut());
        if loops_were_cut {
            log::error!("{}", loops_cut(fitted));
        }
        let lesson = Lesson {
            serial,
            is_job: call.is_job,
            is_finished: report.finished,
            busy_passes: readout.busy_passes(),
            wish,
        };
        self.unread.push_back(Unread {
            serial,
            report,
            loops_were_cut,
        });
        if let (true, Some(second)) = (self.unread.len() > MOST_UNREAD, self.unread.get(1)) {
            let continues = second.serial == self.unread[0].serial;
            if let Some(second) = self.unread.remove(1) {
                let oldest = &mut self.unread[0];
                oldest.report.absorb(second.report, continues)?;
                oldest.serial = second.serial;
                oldest.loops_were_cut |= second.loops_were_cut;
            }
        }
        Ok(Some(lesson))
    }

    /// The oldest unread report, of any run or of run `serial`.
    pub fn take(&mut self, fitted: &Fitted, serial: Option<u32>) -> Result<Option<Report>> {
        let position = self
            .unread
            .iter()
            .position(|unread| serial.is_none_or(|serial| unread.serial == serial));
        match position.and_then(|position| self.unread.remove(position)) {
            Some(unread) if unread.loops_were_cut => Err(loops_cut(fitted).into()),
            unread => Ok(unread.map(|unread| unread.report)),
        }
    }
}

fn loops_cut(fitted: &Fitted) -> GraphError {
    GraphError::LoopsCut {
        graph: fitted.name.clone(),
    }
}
