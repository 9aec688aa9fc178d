//! A whole report as tables.

use std::fmt;
use std::time::Duration;

use super::{count_text, size_text};
use crate::graph::{QueueReport, Report};
use crate::stats::FindingKind;
use crate::stats::text::{grouped, write_table};

/// The statistics with their findings and offenders, then the queues, the times, the memory and the advice.
impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}", self.statistics)?;
        // The statistics have shown every other kind.
        for finding in self
            .findings
            .iter()
            .filter(|finding| finding.kind == FindingKind::WorkLeftOver)
        {
            write!(formatter, "\n  ! {finding}")?;
        }
        for offender in &self.offenders {
            write!(formatter, "\n  first offender: {offender}")?;
        }
        write_table(
            formatter,
            ["queue", "peak", "capacity", "waits", "left over"],
            self.queues.iter().map(queue_row).collect(),
        )?;
        write_table(
            formatter,
            ["stage", "runs", "time", "share"],
            self.time_rows(),
        )?;
        write!(formatter, "\n  {}", self.outcome_text())?;
        if let Some(bytes) = self.advised_memory {
            write!(
                formatter,
                "\n  advice: try a budget of {} bytes ({}), to finish in one submission with no waits",
                grouped(bytes),
                size_text(bytes)
            )?;
        }
        Ok(())
    }
}

impl Report {
    /// One line on how the run ended and what it took.
    pub(super) fn outcome_text(&self) -> String {
        let mut parts = vec![
            match self.finished {
                true => "finished".to_owned(),
                false => format!(
                    "unfinished, with {} left",
                    count_text(self.left_over, "record", "records")
                ),
            },
            count_text(self.passes, "pass", "passes"),
            size_text(self.memory),
        ];
        parts.extend(
            (self.waits > 0).then(|| count_text(self.waits, "wait for room", "waits for room")),
        );
        parts.extend(self.gpu_time().map(|time| format!("{time:.1?} on the GPU")));
        parts.join(", ")
    }

    /// A row for the stages of each name, since a deep graph has thousands.
    fn time_rows(&self) -> Vec<[String; 4]> {
        let mut totals: Vec<(&str, u64, Duration)> = Vec::new();
        for time in &self.times {
            match totals.iter_mut().find(|(name, ..)| *name == time.name) {
                Some((_, runs, duration)) => {
                    (*runs, *duration) = (*runs + 1, *duration + time.duration)
                }
                None => totals.push((&time.name, 1, time.duration)),
            }
        }
        let whole = self
            .gpu_time()
            .unwrap_or_default()
            .max(Duration::from_nanos(1));
        let rows = totals.into_iter().map(|(name, runs, duration)| {
            let share = format!("{:.0}%", 100.0 * duration.div_duration_f64(whole));
            [
                name.escape_debug().to_string(),
                grouped(runs),
                format!("{duration:.1?}"),
                share,
            ]
        });
        rows.collect()
    }
}

fn queue_row(queue: &QueueReport) -> [String; 5] {
    let [peak, capacity, waits, left_over] =
        [queue.peak, queue.capacity, queue.waits, queue.left_over].map(grouped);
    [
        queue.name.escape_debug().to_string(),
        peak,
        capacity,
        waits,
        left_over,
    ]
}
