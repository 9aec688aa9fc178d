//! Logging snapshots without flooding the log.

use std::collections::HashMap;

use super::{Finding, FindingKind, Snapshot};

const LOG_TARGET: &str = "fanout::stats";

/// Logs summaries and findings under the target `fanout::stats`. Keep one for each layout.
#[derive(Debug, Clone, Default)]
pub struct Reporter {
    reports: u64,
    last_logged: HashMap<(FindingKind, usize), u64>,
}

impl Reporter {
    /// How many reports pass before a finding is logged again: ten seconds at 60 frames a second.
    pub const REPEAT_AFTER: u64 = 600;

    /// A reporter that has logged nothing yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Logs the summary at trace level and each finding at warn level, and returns every finding.
    ///
    /// A finding of the same kind and index is logged once in [`Self::REPEAT_AFTER`] reports.
    pub fn report(&mut self, snapshot: &Snapshot) -> Vec<Finding> {
        self.report_with(snapshot, Vec::new())
    }

    /// As [`Self::report`], with findings that the snapshot cannot know of after its own.
    pub(crate) fn report_with(&mut self, snapshot: &Snapshot, more: Vec<Finding>) -> Vec<Finding> {
        let mut findings = snapshot.findings();
        findings.extend(more);
        log::trace!(target: LOG_TARGET, "{}", snapshot.summary());
        for finding in &findings {
            if self.is_due((finding.kind, finding.index)) {
                let name = snapshot.layout().name().escape_debug();
                log::warn!(target: LOG_TARGET, "{name}: {finding}");
            }
        }
        self.reports += 1;
        findings
    }

    fn is_due(&mut self, key: (FindingKind, usize)) -> bool {
        let last = self.last_logged.get(&key);
        let due = last.is_none_or(|last| self.reports - last >= Self::REPEAT_AFTER);
        if due {
            self.last_logged.insert(key, self.reports);
        }
        due
    }
}
