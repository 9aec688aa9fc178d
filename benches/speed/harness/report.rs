//! The results as a table of ratios, and as JSON.

use std::fs;
use std::io::IsTerminal;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::timing::Details;
use super::{FANOUT, Outcome, PLAIN};

/// One contender's time on one workload.
///
/// A CUDA peer prints one of these a line, with `workload`, `contender` and `time_us`.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Row {
    #[serde(default)]
    pub group: String,
    pub workload: String,
    pub contender: String,
    /// `None` for a CUDA peer, which is shown beside both queue families.
    pub queue: Option<String>,
    pub time_us: f64,
    pub items: Option<u64>,
    #[serde(flatten)]
    pub details: Option<Details>,
}

impl Row {
    pub fn new(group: &str, workload: &str, queue: &str) -> Self {
        Self {
            group: group.to_owned(),
            workload: workload.to_owned(),
            queue: Some(queue.to_owned()),
            ..Self::default()
        }
    }
}

#[derive(Default, Serialize)]
pub struct Report {
    pub device: String,
    rows: Vec<Row>,
    failures: Vec<String>,
}

impl Report {
    pub fn add(&mut self, row: Row) {
        if std::io::stderr().is_terminal() {
            eprintln!("{}, {}: {:.1} µs", row.workload, row.contender, row.time_us);
        }
        self.rows.push(row);
    }

    pub fn fail(&mut self, failure: String) {
        eprintln!("FAILED {failure}");
        self.failures.push(failure);
    }

    pub fn merge(&mut self, path: &Path) -> Outcome {
        let named = |error: &dyn std::fmt::Display| format!("{}: {error}", path.display());
        let text = fs::read_to_string(path).map_err(|error| named(&error))?;
        for row in serde_json::Deserializer::from_str(&text).into_iter() {
            self.rows.push(row.map_err(|error| named(&error))?);
        }
        Ok(())
    }

    /// Prints the tables and writes the JSON, then fails if any contender did.
    pub fn finish(self, json: Option<&Path>) -> Outcome {
        let queues = distinct(self.rows.iter().filter_map(|row| row.queue.as_deref()));
        for queue in &queues {
            self.print_queue(queue);
        }
        if let Some(path) = json {
            fs::write(path, serde_json::to_string_pretty(&self)?)
                .map_err(|error| format!("{}: {error}", path.display()))?;
        }
        if !self.failures.is_empty() {
            Err(format!("these failed:\n  {}", self.failures.join("\n  ")).into())
        } else if queues.is_empty() {
            Err("no workload and contender match the filters".into())
        } else {
            Ok(())
        }
    }

    fn print_queue(&self, queue: &str) {
        println!(
            "\n{}, {queue} queue. A ratio above 1 means that {FANOUT} is faster.",
            self.device
        );
        let on_queue = |row: &&Row| row.queue.as_deref() == Some(queue);
        let measured = Vec::from_iter(self.rows.iter().filter(on_queue));
        let mut table = vec![HEADINGS.map(str::to_owned)];
        for group in distinct(measured.iter().map(|row| &row.group)) {
            let in_group = || measured.iter().copied().filter(|row| row.group == *group);
            let mut ratios = Vec::new();
            for workload in distinct(in_group().map(|row| &row.workload)) {
                let merged = self.rows.iter().filter(|row| row.queue.is_none());
                let rows = in_group()
                    .chain(merged)
                    .filter(|row| row.workload == *workload);
                add_workload(&Vec::from_iter(rows), &mut table, &mut ratios);
            }
            add_geometric_means(group, &ratios, &mut table);
        }
        print_table(&table);
    }
}

const HEADINGS: [&str; 10] = [
    "workload",
    "contender",
    "µs",
    "ratio",
    "G/s",
    "record µs",
    "first µs",
    "set-up ms",
    "MiB",
    "submits",
];
type Line = [String; HEADINGS.len()];

/// Stands for plain Vulkan or a CUDA peer, whichever is faster on each workload.
const FASTEST_PEER: &str = "the fastest peer";

/// Adds a line for each row, and notes each peer's ratio.
fn add_workload<'a>(rows: &[&'a Row], table: &mut Vec<Line>, ratios: &mut Vec<(&'a str, f64)>) {
    let ours = rows.iter().find(|row| row.contender == FANOUT);
    let items = rows.iter().find_map(|row| row.items);
    for (index, row) in rows.iter().enumerate() {
        let ratio = ours
            .filter(|_| row.contender != FANOUT)
            .map(|ours| row.time_us / ours.time_us);
        ratios.extend(ratio.map(|ratio| (row.contender.as_str(), ratio)));
        let detail =
            |value: fn(&Details) -> f64, decimals| cell(row.details.as_ref().map(value), decimals);
        table.push([
            if index == 0 {
                row.workload.clone()
            } else {
                String::new()
            },
            row.contender.clone(),
            cell(Some(row.time_us), if row.time_us < 10.0 { 2 } else { 1 }),
            cell(ratio, 2),
            cell(items.map(|items| items as f64 / row.time_us / 1e3), 2),
            detail(|details| details.record_us, 1),
            detail(|details| details.first_frame_us, 0),
            detail(|details| details.setup_ms, 0),
            detail(|details| details.bytes as f64 / f64::from(1 << 20), 1),
            detail(|details| details.submissions.into(), 0),
        ]);
    }
    let peers = rows
        .iter()
        .filter(|row| row.contender == PLAIN || row.queue.is_none());
    if let (Some(ours), Some(fastest)) = (ours, peers.map(|row| row.time_us).reduce(f64::min)) {
        ratios.push((FASTEST_PEER, fastest / ours.time_us));
    }
}

fn add_geometric_means(group: &str, ratios: &[(&str, f64)], table: &mut Vec<Line>) {
    let logarithms_of = |contender: &str| {
        let own = ratios.iter().filter(|(name, _)| *name == contender);
        Vec::from_iter(own.map(|(_, ratio)| ratio.ln()))
    };
    for contender in distinct(ratios.iter().map(|(contender, _)| *contender)) {
        let logarithms = logarithms_of(contender);
        let repeats_plain = contender == FASTEST_PEER && logarithms == logarithms_of(PLAIN);
        if logarithms.len() > 1 && !repeats_plain {
            let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
            let mut line = Line::default();
            line[0] = format!("{group}: geometric mean of {}", logarithms.len());
            line[1] = contender.to_owned();
            line[3] = cell(Some(mean), 2);
            table.push(line);
        }
    }
}

fn cell(value: Option<f64>, decimals: usize) -> String {
    value
        .map(|value| format!("{value:.decimals$}"))
        .unwrap_or_default()
}

fn print_table(table: &[Line]) {
    let width = |column: usize| table.iter().map(|line| line[column].chars().count()).max();
    let widths = Vec::from_iter((0..HEADINGS.len()).map(|column| width(column).unwrap_or(0)));
    for line in table {
        let cells = line
            .iter()
            .zip(&widths)
            .enumerate()
            .map(|(column, (cell, &width))| {
                if column < 2 {
                    format!("{cell:<width$}")
                } else {
                    format!("{cell:>width$}")
                }
            });
        println!("{}", Vec::from_iter(cells).join("  ").trim_end());
    }
}

/// Each value once, in the order of first appearance.
fn distinct<T: PartialEq>(values: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for value in values {
        if !seen.contains(&value) {
            seen.push(value);
        }
    }
    seen
}
