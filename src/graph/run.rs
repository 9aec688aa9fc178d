//! Running a graph: as a frame's work, as a job, or to its end on a headless device.

use std::sync::Arc;

use super::growth::Forecast;
use super::input::{Feed, records_by_queue};
use super::memory::Capacities;
use super::reports::{Call, Lesson};
use super::schedule::{Effort, Schedule};
use super::services::Run;
use super::storage::{Once, Storage};
use super::sweeps::{Sweeps, Timeline, find_kernels};
use super::{Graph, GraphError, Input, Report, Timing};
use crate::Result;
use crate::gpu::{Frame, FrameStatus, Headless, Recorder};
use crate::kernel::{Kernel, Kernels};

/// The most sweeps that a frame's work takes on itself when memory is short.
const MOST_FRAME_SWEEPS: u32 = 64;

/// A run that lasts until it is reported done, with all that it started with.
pub(super) struct Job {
    serial: u32,
    kernels: Kernels,
    feeds: Vec<Feed<'static>>,
    forecast: Arc<Forecast>,
    effort: Effort,
    /// For each component, the passes that it has had work in.
    busy_passes: Vec<u32>,
    has_started: bool,
    /// The frame that moves its records to a larger buffer, and where they were, until that is done.
    moved: Option<(Frame, Storage)>,
}

/// The last schedule with all that it follows from, since a frame is usually like the one before.
pub(super) struct KnownSchedule {
    forecast: Arc<Forecast>,
    effort: Effort,
    schedule: Arc<Schedule>,
}

/// What a new run starts from.
struct Start<'a> {
    feeds: Vec<Feed<'a>>,
    forecast: Arc<Forecast>,
    found: Arc<[Kernel]>,
}

/// What one call records.
struct Work<'a> {
    serial: u32,
    kernels: &'a Kernels,
    feeds: &'a [Feed<'a>],
    forecast: &'a Forecast,
    schedule: &'a Schedule,
    is_first_call: bool,
    is_job: bool,
}

/// What a call changes in the graph once all of it is recorded.
struct Recorded {
    storage: Storage,
    cleanup: Once,
    sweeps: u32,
    /// The slot of the ring, unless it was full.
    report: Option<(usize, Call)>,
}

impl Graph {
    /// Runs the graph until no work is left, in as many submissions as that takes.
    ///
    /// # Errors
    ///
    /// There is a job, a resource is not set, an input does not suit its node, or the device fails.
    pub fn run(&mut self, gpu: &Headless, inputs: &[Input<'_>]) -> Result<Report> {
        // Only this call's own job is cancelled, and that whether or not its first submission succeeds.
        self.require_no_job()?;
        let report = gpu
            .run(|recorder| self.start_job(recorder, inputs))
            .and_then(|()| self.finish_job(gpu));
        self.cancel_job();
        report
    }

    fn finish_job(&mut self, gpu: &Headless) -> Result<Report> {
        let mut total: Option<Report> = None;
        loop {
            self.receive_reports()?;
            while let Some(report) = self.reports.take(&self.fitted, Some(self.serial))? {
                match &mut total {
                    Some(total) => total.absorb(report, true)?,
                    None => total = Some(report),
                }
            }
            if let Some(total) = total.take_if(|total| total.finished) {
                return Ok(total);
            }
            gpu.run(|recorder| self.resume(recorder))?;
        }
    }

    /// Records a frame's work, which starts empty. If memory is short, what the recorded passes do not
    /// reach is dropped and reported, and the queues grow for later frames.
    ///
    /// # Errors
    ///
    /// There is a job, a resource is not set, or an input does not suit its node. Nothing is then recorded.
    pub fn record_frame(&mut self, recorder: &mut Recorder, inputs: &[Input<'_>]) -> Result<()> {
        let Start {
            feeds,
            forecast,
            found,
        } = self.begin(inputs)?;
        let resized =
            self.growth
                .before_run(&self.fitted, &forecast, &self.storage.capacities, true);
        let mut effort = self.frame_effort.clone();
        // An input that is larger than its queue goes in a part at a time.
        let capacities = resized.as_ref().unwrap_or(&self.storage.capacities);
        for (queue, &records) in forecast.inputs.iter().enumerate() {
            let parts = records.div_ceil(self.fitted.input_room(queue, capacities[queue]));
            effort.sweeps = effort.sweeps.max(parts.try_into().unwrap_or(u32::MAX));
        }
        let schedule = self.schedule_for_frame(&forecast, effort);
        let work = Work {
            serial: self.next_serial(),
            kernels: &self.kernels,
            feeds: &feeds,
            forecast: &forecast,
            schedule: &schedule,
            is_first_call: true,
            is_job: false,
        };
        let recorded = self.record(recorder, &found, &work, resized)?;
        self.serial = work.serial;
        self.commit(recorded);
        Ok(())
    }

    fn schedule_for_frame(&mut self, forecast: &Arc<Forecast>, effort: Effort) -> Arc<Schedule> {
        let known = (self.frame_schedule.take())
            .filter(|known| Arc::ptr_eq(&known.forecast, forecast) && known.effort == effort)
            .unwrap_or_else(|| KnownSchedule {
                schedule: Arc::new(self.schedule(forecast, &effort)),
                forecast: forecast.clone(),
                effort,
            });
        self.frame_schedule.insert(known).schedule.clone()
    }

    /// Starts a job and records its first passes. The job keeps the resources, constants and inputs that
    /// it has now. Call [`resume`](Self::resume) in later frames while [`has_job`](Self::has_job).
    ///
    /// # Errors
    ///
    /// As for [`record_frame`](Self::record_frame).
    pub fn start_job(&mut self, recorder: &mut Recorder, inputs: &[Input<'_>]) -> Result<()> {
        let Start {
            feeds,
            forecast,
            found,
        } = self.begin(inputs)?;
        let job = Job {
            serial: self.next_serial(),
            kernels: self.kernels.clone(),
            feeds: feeds
                .into_iter()
                .map(|feed| feed.kept(&self.gpu))
                .collect::<Result<_>>()?,
            effort: Effort::likely(&self.fitted, &self.job_passes),
            busy_passes: vec![0; self.job_passes.len()],
            forecast,
            has_started: false,
            moved: None,
        };
        let resized =
            self.growth
                .before_run(&self.fitted, &job.forecast, &self.storage.capacities, false);
        let schedule = self.schedule(&job.forecast, &job.effort);
        let recorded = self.record(recorder, &found, &job.work(&schedule), resized)?;
        self.serial = job.serial;
        self.job = Some(Job {
            has_started: true,
            ..job
        });
        self.commit(recorded);
        Ok(())
    }

    /// Records more passes of the job, or nothing if there is none, and grows the queues if it has run
    /// short. Passes that turn out to come after the job's end do nothing.
    ///
    /// # Errors
    ///
    /// The device fails. Nothing is then recorded, and the job stays.
    pub fn resume(&mut self, recorder: &mut Recorder) -> Result<()> {
        self.receive_reports()?;
        if !self.follow_move()? {
            return Ok(());
        }
        let (Some(job), Some(found)) = (&self.job, &self.found) else {
            return Ok(());
        };
        let grown = self
            .growth
            .during_job(&self.fitted, &self.storage.capacities)
            .filter(|_| job.moved.is_none());
        let moved = grown
            .as_ref()
            .map(|_| (recorder.watch(), self.storage.clone()));
        let schedule = self.schedule(&job.forecast, &job.effort);
        let recorded = self.record(recorder, found, &job.work(&schedule), grown)?;
        self.commit(recorded);
        if let Some(job) = &mut self.job {
            job.moved = moved.or(job.moved.take());
        }
        Ok(())
    }

    /// Whether it is known which buffer holds the job's records. If the frame that moved them was
    /// abandoned, they are still in the old one.
    fn follow_move(&mut self) -> Result<bool> {
        let Some(job) = &mut self.job else {
            return Ok(true);
        };
        let Some((frame, old)) = &job.moved else {
            return Ok(true);
        };
        match frame.status()? {
            FrameStatus::Recording => return Ok(false),
            FrameStatus::Abandoned => self.storage = old.clone(),
            // A host may still abandon a frame that it has finished.
            FrameStatus::InFlight => return Ok(true),
            FrameStatus::Done => {}
        }
        job.moved = None;
        Ok(true)
    }

    /// Whether a job has started and not yet been reported done. [`poll`](Self::poll) and
    /// [`resume`](Self::resume) take in the reports that have arrived.
    pub fn has_job(&self) -> bool {
        self.job.is_some()
    }

    /// Gives up the job, if there is one. Passes that are already recorded still run.
    pub fn cancel_job(&mut self) {
        if self.job.take().is_some() {
            self.cleanup = Once::Due;
        }
    }

    /// The report of the oldest call that the GPU has finished and that has not been returned yet. It never
    /// blocks. Reports are logged and learnt from whether or not they are asked for.
    ///
    /// # Errors
    ///
    /// The device is lost, or its driver cut a loop short.
    pub fn poll(&mut self) -> Result<Option<Report>> {
        self.receive_reports()?;
        self.reports.take(&self.fitted, None)
    }

    pub(super) fn require_no_job(&mut self) -> Result<()> {
        self.receive_reports()?;
        match self.job {
            Some(_) => Err(GraphError::JobInProgress {
                graph: self.fitted.name.clone(),
            }
            .into()),
            None => Ok(()),
        }
    }

    pub(super) fn schedule(&self, forecast: &Forecast, effort: &Effort) -> Schedule {
        Schedule::new(
            &self.fitted,
            &forecast.worst,
            effort,
            self.options.max_passes,
        )
    }

    /// A new buffer holds 0, which no run may have.
    fn next_serial(&self) -> u32 {
        self.serial.wrapping_add(1).max(1)
    }

    /// Checks that a new run can start.
    fn begin<'a>(&mut self, inputs: &[Input<'a>]) -> Result<Start<'a>> {
        self.require_no_job()?;
        let feeds = Feed::all(&self.fitted, inputs)?;
        let forecast = self
            .growth
            .forecast(&self.fitted, records_by_queue(&self.fitted, &feeds));
        let found = match &self.found {
            Some(found) => found.clone(),
            None => self
                .found
                .insert(find_kernels(&self.kernels, &self.fitted, self.options.statistics)?.into())
                .clone(),
        };
        Ok(Start {
            feeds,
            forecast,
            found,
        })
    }

    /// `resized` holds the queues' new sizes, if they change.
    fn record(
        &self,
        recorder: &mut Recorder,
        found: &[Kernel],
        work: &Work<'_>,
        resized: Option<Capacities>,
    ) -> Result<Recorded> {
        let fitted = &*self.fitted;
        let (mut storage, mut cleanup) = (self.storage.clone(), self.cleanup.clone());
        let schedule = work.schedule;
        let report = recorder.labelled(&fitted.name, |recorder| {
            if work.is_first_call {
                storage.use_constants(&self.constants);
            }
            match resized {
                Some(capacities) if work.is_first_call => {
                    storage.resize(recorder, fitted, capacities)?
                }
                Some(capacities) => storage.grow_with_records(recorder, fitted, capacities)?,
                None => {}
            }
            storage.promise_growth(
                work.is_job && self.growth.has_room_to_grow(fitted, &storage.capacities),
            );
            storage.upload(recorder, fitted)?;
            let run = Run {
                fitted,
                memory: &storage.buffer,
                serial: work.serial,
                statistics: self.options.statistics,
            };
            if cleanup.take(recorder)? {
                self.services
                    .settle(recorder, Run { serial: 0, ..run }, 0, true, None)?;
            }
            let slot = self.reports.ring.claim(recorder)?;
            let is_timed = self.options.timing != Timing::Off
                && self.gpu.capabilities().timestamps
                && slot.is_some();
            let sweeps = Sweeps {
                run,
                services: &self.services,
                storage: &storage,
                kernels: work.kernels,
                found,
                feeds: work.feeds,
                worst: &work.forecast.worst,
                schedule,
                sweeps_before: self.sweeps,
                is_first_call: work.is_first_call,
                discards: !work.is_job,
                timeline: is_timed
                    .then(|| recorder.timestamp())
                    .transpose()?
                    .map(|start| Timeline {
                        start,
                        stages: Vec::new(),
                    }),
            };
            let timeline = sweeps.record(recorder, slot.as_ref().map(|slot| slot.buffer()))?;
            let call = Call {
                capacities: storage.capacities.clone(),
                memory: storage.buffer.byte_len(),
                passes: schedule.passes(),
                is_job: work.is_job,
                timeline,
            };
            Ok(slot.map(|slot| (slot.index(), call)))
        })?;
        Ok(Recorded {
            storage,
            cleanup,
            sweeps: schedule.sweeps,
            report,
        })
    }

    fn commit(&mut self, recorded: Recorded) {
        (self.storage, self.cleanup) = (recorded.storage, recorded.cleanup);
        self.sweeps = self.sweeps.wrapping_add(recorded.sweeps);
        if let Some((slot, call)) = recorded.report {
            self.reports.expect(slot, call);
        }
    }

    fn receive_reports(&mut self) -> Result<()> {
        while let Some(lesson) = self.reports.receive(&self.fitted)? {
            self.learn(&lesson);
        }
        Ok(())
    }

    fn learn(&mut self, lesson: &Lesson) {
        if let Some(wish) = &lesson.wish {
            self.growth.ask_for(wish);
        }
        self.frame_effort
            .spread_as_before(&self.fitted, &lesson.busy_passes);
        if let Some(job) = self.job.as_mut().filter(|job| job.serial == lesson.serial) {
            job.effort = job.effort.redoubled(&self.fitted, &lesson.busy_passes);
            for (total, busy) in job.busy_passes.iter_mut().zip(&lesson.busy_passes) {
                *total = total.saturating_add(*busy).min(self.options.max_passes);
            }
            if lesson.is_finished {
                self.job_passes = std::mem::take(&mut job.busy_passes);
                self.job = None;
            }
        } else if !lesson.is_job
            && !lesson.is_finished
            && self.growth.is_spent(&self.fitted, &self.storage.capacities)
        {
            self.frame_effort.sweeps = (2 * self.frame_effort.sweeps).min(MOST_FRAME_SWEEPS);
        }
    }
}

impl Job {
    fn work<'a>(&'a self, schedule: &'a Schedule) -> Work<'a> {
        Work {
            serial: self.serial,
            kernels: &self.kernels,
            feeds: &self.feeds,
            forecast: &self.forecast,
            schedule,
            is_first_call: !self.has_started,
            is_job: true,
        }
    }
}
