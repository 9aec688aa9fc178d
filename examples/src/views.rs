//! The options with which an example writes out what its graph did, and the check that it did it all.

use std::path::PathBuf;

use fanout::graph::{Graph, Report, Timing};

use crate::Outcome;

/// The files to write about a run.
#[derive(clap::Args)]
pub struct Views {
    /// Write the graph's report as JSON.
    #[arg(long, value_name = "FILE.json")]
    stats: Option<PathBuf>,
    /// Write a picture of the graph, for Graphviz.
    #[arg(long, value_name = "FILE.dot")]
    dot: Option<PathBuf>,
    /// Write the times of the passes, for Perfetto.
    #[arg(long, value_name = "FILE.json")]
    trace: Option<PathBuf>,
}

impl Views {
    /// Passes are timed only if a file will show it.
    pub fn timing(&self) -> Timing {
        match self.stats.is_some() || self.dot.is_some() || self.trace.is_some() {
            true => Timing::Passes,
            false => Timing::Off,
        }
    }

    /// Writes the files that were asked for.
    ///
    /// # Errors
    ///
    /// A file cannot be written.
    pub fn write(&self, graph: &Graph, report: &Report) -> Outcome {
        if let Some(path) = &self.stats {
            crate::write_file(path, serde_json::to_string_pretty(report)?)?;
        }
        if let Some(path) = &self.dot {
            crate::write_file(path, graph.dot(report))?;
        }
        if let Some(path) = &self.trace {
            crate::write_file(path, report.chrome_trace())?;
        }
        Ok(())
    }
}

/// Checks that a graph dropped and refused nothing.
///
/// # Errors
///
/// It did, so its results are incomplete. The message holds the report.
pub fn require_whole(report: &Report) -> Outcome {
    match report.finished
        && !report
            .findings
            .iter()
            .any(|finding| finding.kind.is_breach())
    {
        true => Ok(()),
        false => Err(format!("the graph did not do all of its work\n{report}").into()),
    }
}
